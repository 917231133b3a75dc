"""SYCL programs whose host code sets the sizes: by macro, argument, reference, helper or a second caller."""
# ruff: noqa: E501

from adversary.programs import Program, with_macros
from fixing import SYCL_HEADERS

_HELPERS = """struct Options { int bins = 64; };
struct Tally { unsigned low : 4; int high : 9; int whole; };
static void parse(int argc, char **argv, int &bins) { if (argc > 1) bins = atoi(argv[1]); }
static void parse_to(int argc, char **argv, int *bins) { if (argc < 2) return; *bins = atoi(argv[1]); }
static void parse_all(int argc, char **argv, Options &options) { parse(argc, argv, options.bins); }
"""
_SIZES = (
    "constexpr int bins = 64;",
    "const int bins = 64;",
    "int bins = 64;",
    "constexpr int bins = BINS;",
    "constexpr int bins = 2 * BINS;",
    "int bins = BINS;",
    "int half = BINS; int bins = half + half;",
    "int bins = FLAG ? 200 : 64;",
    "int bins = 64; if (FLAG) bins = 200;",
    "int bins = 64;\n#ifdef OTHER\n  bins = 200;\n#endif",
    "#ifdef OTHER\n  const int bins = 200;\n#else\n  const int bins = 64;\n#endif",
    "int bins = 64; parse(argc, argv, bins);",
    "int bins = 64; parse_to(argc, argv, &bins);",
    "int bins = argc > 1 ? atoi(argv[1]) : 64;",
    'int bins = 64; if (argc > 1) sscanf(argv[1], "%d", &bins);',
    "int bins = 64; auto read = [&] { bins = atoi(argv[1]); }; if (argc > 1) read();",
    "int bins = 64; int *at = &bins; for (int a = 1; a < argc; a++) *at = atoi(argv[a]);",
    "Options options; parse_all(argc, argv, options); int bins = options.bins;",
)
_KERNELS = (
    *["for (int i = 0; i < 900; i++) s[t[i]]++;", "for (int i = 0; i < 900; i++) s[t[i]] += i;"] * 5,
    *["for (int i = 0; i < 900; i++) if (t[i] > f[1].whole % 64) f[1].whole += 3;"] * 2,
    "for (int i = 0; i < 900; i++) s[(t[i] + i) % bins] ^= i;",
    "for (int i = 0; i < 900; i++) { if (t[i] == 70) break; s[t[i]] += 2; }",
    "for (int i = 0; i < 900; i++) if (t[i] > s[1]) s[1] += t[i] & 3;",
    "for (int i = 0; i + bins < 900; i++) u[i + bins] = u[i] + 1;",
    "for (int i = 0; i < 900; i++) if (t[i] > f[0].low) f[0].low += 3;",
    "for (int i = 0; i < 900; i++) if (t[i] > f[0].high) f[0].high += 90;",
    "for (int i = 0; i < 900; i++) { f[0].whole += f[0].low; f[0].low += t[i]; }",
    "for (int i = 0; i < 900; i++) f[t[i] & 3].low++;",
)


def generate(dice):
    kernel, length = dice.choice(_KERNELS), dice.choice(["bins", "bins", "seen.size()"])
    launch = f"""q.submit([&](sycl::handler &h) {{
      sycl::accessor s(seen_buf, h, sycl::read_write);
      sycl::accessor t(text_buf, h, sycl::read_only);
      sycl::accessor u(more_buf, h, sycl::read_write);
      sycl::accessor f(tally_buf, h, sycl::read_write);
      h.single_task<class Count>([=]() [[intel::kernel_args_restrict]] {{
        {kernel}
      }});
    }});"""
    work = f"""std::vector<int> seen(bins), text(900), more(900);
  Tally tally[4] = {{}};
  for (int i = 0; i < 900; i++) text[i] = (i / 2 * 7) % bins;
  {{
    sycl::buffer<int> seen_buf(seen.data(), sycl::range<1>({length}));
    sycl::buffer<int> text_buf(text.data(), sycl::range<1>(900));
    sycl::buffer<int> more_buf(more.data(), sycl::range<1>(900));
    sycl::buffer<Tally> tally_buf(tally, sycl::range<1>(4));
    {launch}
  }}
  long total = 0;
  for (int i = 0; i < bins; i++) total += (i + 1) * seen[i];
  for (int i = 0; i < 900; i++) total += more[i];
  for (int i = 0; i < 4; i++) total += tally[i].low + 16 * tally[i].high + 10000 * tally[i].whole;
  printf("%ld\\n", total);"""
    function = ""
    if dice.random() < 0.35:
        function = f"{dice.choice(['static ', ''])}void count(sycl::queue &q, int bins) {{\n  {work}\n}}\n"
        again = [
            "",
            "\n  count(q, 150);",
            "\n#ifdef TWICE\n  count(q, 150);\n#endif",
            "\n  if (FLAG) count(q, 150);",
        ]
        work = "count(q, bins);" + dice.choice(again)
    main = f"int main(int argc, char **argv) {{\n  sycl::queue q;\n{dice.choice(_SIZES)}\n  {work}\n  return 0;\n}}\n"
    text, builds = with_macros(dice, _HELPERS + function + main)
    return _HostProgram(
        "k.cpp", SYCL_HEADERS + "#include <cstdio>\n#include <vector>\n" + text, builds, [(), (200,), (5,)]
    )


class _HostProgram(Program):
    def is_excused(self, assumed, defines, command):
        return super().is_excused(assumed, defines, command) or "elements in every run" in assumed
