from server.driver import ADD

SLOW = "".join(
    f"""kernel void slow{number}(global int *out, int x) {{
    #pragma unroll
    for (int i = 0; i < 128; i++)
        #pragma unroll
        for (int j = 0; j < 128; j++)
            x = x * 3 ^ j;
    *out = x;
}}
"""
    for number in range(300)
)


def test_a_long_analysis_shows_progress_and_the_last_figures_marked(editor):
    editor.open("k.cl", ADD)
    before, refreshes = editor.hints("k.cl"), editor.refreshes
    assert [line for line, _ in before] == [2, 3]
    editor.change("k.cl", "\n" + ADD.replace("+ 1", "+ 2") + SLOW)
    assert editor.hints("k.cl") == [(3, f"(outdated) {before[0][1]}")], "the line that changed has none"
    editor.until(lambda: any(editor.client.progress_reports.values()))
    (reports,) = editor.client.progress_reports.values()
    assert [(each.kind, each.title) for each in reports] == [("begin", "Analysing k.cl")]

    editor.change("k.cl", ADD)
    editor.until(lambda: reports[-1].kind == "end" and editor.refreshes >= refreshes + 2)
    assert editor.hints("k.cl") == before
