"""Host loops for `offload --port`. A buffer that is too short, or a race, shows in what they print."""
# ruff: noqa: E501

import re

from adversary.programs import Program, with_macros

_HEAD = """static int grid[WIDTH + 8][WIDTH + 8], other[WIDTH + 8][WIDTH + 8];
struct Pair { int x; short y[2]; unsigned bits : 3; };
int gain = 3;
static int twice(int x) { return 2 * x; }
static int at(int *row, int k) {
#ifdef OTHER
  return row[k + 1];
#else
  return row[k];
#endif
}
static void bump(int &x) { x += 2; }
"""
_INDICES = (
    *["i"] * 16, "i + 1", "i + GAP", "i + gap", "i * stride", "i * stride", "2 * i", "i + 1", "n - i", "i / 2", "i + SHIFT",
    "i * STEP", "t", "i + t", "(unsigned char)(i * 5)",
)  # fmt: skip
_FLAT = (
    *["i * m + j"] * 5,
    "i * gap + j",
    "j * n + i",
    "i * WIDTH + j",
    "i + j",
    "j",
    "i * m + j + SHIFT",
)
_SQUARE = ("[i][j]", "[i][j]", "[j][i]", "[i + 1][j]", "[i][j + SHIFT]", "[t][j]", "[i][t]")
_TERMS = (
    "i", "gain", "twice(i)", "t", "int(sizeof(a))", "int(sizeof(grid) / sizeof(grid[0]))", "int(sizeof b[0])",
    "at(b, i)", "(i > 0 ? b[i - 1] : 0)", "(v.empty() ? 0 : 1)", "int(v.size())", "v[i]", "pairs[i].y[1]", "scale",
)  # fmt: skip


def _header(dice, counter, bound):
    kind = dice.choice(["int "] * 8 + ["", "", "unsigned ", "size_t ", "long ", "short ", "unsigned char "])
    bound = dice.choice(
        [bound] * 14 + ["COUNT", "WIDTH", "limit[0]", f"{bound} / 2"] + ["i"] * (counter == "j")
    )
    first = dice.choice(["0"] * 12 + ["1", "SHIFT", "t", "limit[1]"] + ["i"] * (counter == "j"))
    step = dice.choice(["{}++"] * 6 + ["{} += 2", "{} += STEP"]).format(counter)
    up = [f"{first}; {counter} < {bound}; {step}"] * 6 + [
        f"{first}; {counter} <= {bound}; {step}",
        f"{first}; {bound} > {counter}; {step}",
    ]
    down = [f"{bound}; {counter} > 0; {counter}--"] + [f"{bound} - 1; {counter} >= 0; {counter} -= 2"] * (
        kind in ("int ", "")
    )
    return f"for ({kind}{counter} = {dice.choice(up + down)})"


def _statement(dice, is_nested):
    def element(array):
        if is_nested and dice.random() < 0.3:
            return {"a": "grid", "b": "other"}[array] + dice.choice(_SQUARE)
        return f"{array}[{dice.choice(_FLAT if is_nested else _INDICES)}]"

    value = f"{element(dice.choice('bbbbba'))} + {dice.choice(_TERMS[:4] * 3 + _TERMS)}"
    return dice.choice(
        [f"{element('a')} {dice.choice(['=', '+='])} {value};"] * 12
        + [
            f"sum += {value};",
            f"sum ^= {value};",
            f"if ({value} > most) most = {value};",
            f"real += 0.5 * ({value});",
        ]
        + [
            f"{{ last = {value}; {element('a')} = last; }}",
            f"if (b[i] & 1) {element('a')} = {value};",
            f"bump({element('a')});",
        ]
        + [
            f"pairs[i].bits += {value};",
            f"v[i] = {value};",
            f"small += {value};",
            f"scale += {value};",
            "limit[1] = i & 1;",
        ]
        + ["if (b[i] == 3) continue;", "if (b[i] == 9) break;"]
    )


def _hidden(dice, statement):
    return dice.choice([statement, f"\n#ifdef EXTRA\n{statement}\n#endif\n", f"if (FLAG) {{ {statement} }}"])


def generate(dice):
    is_nested = dice.random() < 0.45
    body = _statement(dice, is_nested) + (" " + _hidden(dice, _statement(dice, is_nested))) * (
        dice.random() < 0.35
    )
    inner = f"{_header(dice, 'j', 'm')} {{ {body} }}" if is_nested else f"{{ {body} }}"
    nest = f"{_header(dice, 'i', 'n')}  // port\n      {inner}"
    nest = dice.choice(
        [
            nest,
            nest,
            f"for (t = 0; t < 3; t++) {{\n    {nest}\n  }}",
            f"if (m != 2)\n    {nest}\n  else sum = 1;",
        ]
    )
    later = dice.choice(
        [""] * 3 + [_hidden(dice, f'printf("%d\\n", {name});') for name in ("i", "j", "last")]
    )
    room = "(n + m + 140) * (m + gap + 140)"
    calls = dice.choice(
        [["a, b, n, m, gap, 1"]] * 4
        + [
            ["a, b, n, m, gap, 1", other]
            for other in ("a + 600, b + 600, n, m, gap, -1", "a, b, n, m, 1, 0", "a, a + 1, n, m, gap, 1")
        ]
    )
    own, back = "", ""
    if dice.random() < 0.5:  # Arrays of its own, whose lengths are in sight.
        calls, length = calls[:1], dice.choice(["", "", "", "", "count = 1;"])
        own = f"""int count = {room}, *given = a;
  {{ int *a = new int[count], *b = (int *)malloc(count * sizeof(int));
  for (int k = 0; k < count; k++) a[k] = k % 7, b[k] = k * k % 11;
  {length}"""
        back = f"memcpy(given, a, {room} * sizeof(int)); }}"
    work = [f"work({each}, scale);" for each in calls]
    text = f"""{_HEAD}{dice.choice(["static ", ""])}void work(int *a, int *b, int n, int m, int gap, int stride, int &scale) {{
  int i = 5, j = 6, t = 1, sum = 7, most = -1, last = 4, limit[2] = {{n, 0}};
  unsigned char small = 250;
  double real = 0.25;
  std::vector<int> v(n + 140);
  Pair pairs[300] = {{}};
  {own}
  {nest}
  {back}
  {later}
  for (int k = 0; k < n + 140; k++) sum += k * (v[k] + pairs[k].bits);
  printf("%d %d %d %d %f\\n", sum, most, small, limit[1], real);
}}
int main(int argc, char **argv) {{
  int n = 40, m = 30, gap = 50, scale = 2;
  if (argc > 3) n = atoi(argv[1]), m = atoi(argv[2]), gap = atoi(argv[3]);
  const int size = {room};
  int *a = (int *)malloc(size * sizeof(int)), *b = (int *)malloc(size * sizeof(int));
  for (int k = 0; k < size; k++) a[k] = k % 7, b[k] = k * k % 11;
  for (int r = 0; r < WIDTH; r++) for (int c = 0; c < WIDTH; c++) grid[r][c] = r - c, other[r][c] = r * c;
  {work[0]} {"".join(_hidden(dice, each).replace("EXTRA", "TWICE") for each in work[1:])}
  unsigned long hash = scale;
  for (int k = 0; k < size; k++) hash = hash * 31 + a[k] + b[k];
  for (int r = 0; r < WIDTH + 8; r++) for (int c = 0; c < WIDTH + 8; c++) hash = hash * 31 + grid[r][c];
  printf("%lu\\n", hash);
  return 0;
}}
"""
    text, builds = with_macros(dice, text)
    words = [(), (0, 3, 5), (9, 0, 70), (1, 1, 0), (8, 9, 3), (33, 2, 1)]
    headers = "#include <cstdio>\n#include <cstdlib>\n#include <cstring>\n#include <vector>\n"
    return _LoopProgram(
        "p.cpp", headers + text, builds, words, present={"n": 40, "m": 30, "gap": 50, "stride": 1, "t": 1}
    )


class _LoopProgram(Program):
    def is_excused(self, assumed, defines, command):
        """A note on a length or on overlap excuses nothing here: the arrays are long enough, and in sight."""
        return any(re.search(rf"assumes.*`{name}`", assumed) for name in defines)
