"""A report in one HTML file, which opens offline: Plotly and the styles are inside it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import plotly.io
from plotly.offline import get_plotlyjs

from tokenizer_app.view import charts, checking, markup
from tokenizer_app.view.charts import Chart
from tokenizer_app.view.figures import QUALITY_HELP, Row
from tokenizer_app.view.markup import Html, tag
from tokenizer_app.view.settings import changed_options, model_shape, plain_options
from tokenizer_app.view.tokens import ColoredTokenizer, token_legend, token_rows
from tokenizer_app.view.translation import language, t
from tokenizer_core.corpus.personal_data import MASK, masked, personal_data_in
from tokenizer_core.evaluation import advice
from tokenizer_core.evaluation.checks import Finding
from tokenizer_core.evaluation.comparison import most_disputed
from tokenizer_core.evaluation.cost import Model
from tokenizer_core.evaluation.curves import ALL_LOSE, Curve, point_rows, recommend
from tokenizer_core.evaluation.lengths import Lengths
from tokenizer_core.evaluation.ranking import MeasuredTokenizer, rows_of
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.version import __version__

SENTENCES = ("我爱北京天安门", "南京市长江大桥", "研究生命科学")
USUAL_PRECISION = "bf16"
_PAGE_STYLE = """
body { font: 16px/1.5 system-ui, "PingFang SC", "Microsoft YaHei", sans-serif; color: #1d2430; }
main { max-width: 72rem; margin: 2rem auto; padding: 0 1rem; display: grid; gap: 1rem; }
main > *, figure { min-width: 0; } h1, h2, h3, figure { margin: 0; } h2 { margin-top: 1rem; }
.tl-charts { display: grid; gap: 1.5rem;
  grid-template-columns: repeat(auto-fit, minmax(min(28rem, 100%), 1fr)); }
*, ::before { box-sizing: border-box; }
"""


def of_comparison(
    entries: Sequence[MeasuredTokenizer],
    tokenizers: Sequence[Tokenizer],
    colors: Sequence[str],
    warnings: Sequence[str],
    model: Model,
    sentences: Sequence[str],
    test: Sequence[str],
    precision: str = USUAL_PRECISION,
) -> bytes:
    """The report of a comparison. It tokenizes `sentences`, and the most disputed of `test`."""
    rows = rows_of(entries, model)
    names = [entry.name for entry in entries]
    colored = list(map(ColoredTokenizer, names, colors, tokenizers))
    disputed = [
        each for each in most_disputed(tokenizers, map(masked, test), 9) if MASK not in each
    ]
    texts = dict.fromkeys(filter(None, [*map(masked, sentences), *disputed[:3]]))
    entries = _without_personal_units(entries, test)
    shown = [charts.embeddings(rows, colors, precision)]
    if rows[0]["tokens"] is not None:
        shown[:0] = [charts.compression(rows, colors), charts.out_of_vocabulary(rows, colors)]
        shown += filter(None, [charts.quality_against_cost(entries, colors, model)])
    settings = {t("Model"): model_shape(model)}
    for each in colored:
        if provenance := each.tokenizer.provenance:
            options = changed_options(provenance.options, each.tokenizer.kind)
            settings[each.name] = _trained_on(provenance.corpus, provenance.characters, options)
    tested = sum(entries[0].measurement.characters)
    advised = advice.advise(entries, model, advice.is_chinese(test)).sentences
    return _page(
        t("Tokenizer comparison"),
        markup.answer(*map(t, advised)) if advised else Html(),
        markup.callout("warning", *warnings),
        tag("h2", "", t("Segmentation")),
        *(token_rows(text, colored) for text in texts),
        token_legend(),
        tag("h2", "", t("Figures")),
        markup.caption(t("Measured on {count:,} characters of test text.", count=tested)),
        *(tag("p", "", t(finding)) for finding in advice.findings(entries)),
        _charts(shown),
        markup.caption(t(QUALITY_HELP)),
        markup.metrics_table(rows, colors),
        markup.costs_table(rows, colors),
        *_by_source(rows, colors),
        tag("h2", "", t("Most often out of vocabulary")),
        markup.oov_units_table(entries, colors),
        _settings(settings),
    )


def _without_personal_units(
    entries: Sequence[MeasuredTokenizer], test: Sequence[str]
) -> list[MeasuredTokenizer]:
    """A word tokenizer's commonest unknown words may be phone numbers, or names in addresses."""
    private = "\n".join(text[a:b] for text in test for a, b, _ in personal_data_in(text))

    def shown(unit: str) -> str:
        return MASK * len(unit) if len(unit) > 2 and unit in private else masked(unit)

    return [
        replace(
            entry, measurement=replace(own, oov_units=[(shown(u), n) for u, n in own.oov_units])
        )
        for entry in entries
        for own in [entry.measurement]
    ]


def of_audit(name: str, findings: Sequence[Finding], vocabulary: Vocabulary) -> bytes:
    private = [id_ for each in findings if each.name == "personal_data" for id_ in each.ids]
    mask = checking.masker([vocabulary.texts[id_] for id_ in private])
    return _page(
        t("Audit of {name}", name=name),
        checking.verdict(findings),
        markup.caption(t("Personal data is masked in this report.")),
        *(checking.finding(each, vocabulary, mask) for each in findings),
        has_charts=False,
    )


def of_counts(rows: Sequence[Row], lengths: Sequence[Lengths], max_length: int | None) -> bytes:
    colors = [markup.color(slot) for slot in range(1, len(rows) + 1)]
    names = [row["name"] for row in rows]
    return _page(
        t("Lengths"),
        markup.callout("warning", *(t(note) for each in lengths for note in each.notes)),
        checking.lengths_table(rows, colors),
        _charts([checking.histogram(names, lengths, colors, max_length)]),
    )


def of_sweep(
    curves: Sequence[Curve],
    warnings: Sequence[str],
    model: Model,
    training_characters: int,
    corpus: str,
    options: TrainOptions,
) -> bytes:
    """The report of a sweep. `corpus` is a name."""
    rows = point_rows(curves, model, training_characters)
    best = recommend(curves, model, training_characters)
    planned = t("to be trained on {count:,} characters", count=training_characters)
    training = _trained_on(corpus, curves[0].characters, changed_options(plain_options(options)))
    return _page(
        t("Vocabulary size"),
        markup.answer(*map(t, best.sentences)) if best else Html(),
        markup.callout("warning", *map(t, best.cautions if best else [ALL_LOSE]), *warnings),
        _charts([charts.compute_curves(rows, best)]),
        _charts(charts.figure_curves(rows)),
        tag("h2", "", t("Cost for your model")),
        markup.costs_at_size_table(curves, best, model),
        tag("h2", "", t("Every point")),
        markup.points_table(rows),
        *(
            [tag("h2", "", t("By source")), markup.points_by_source(rows)]
            if "sources" in rows[0]
            else []
        ),
        markup.caption(t(QUALITY_HELP)),
        _settings({t("Model"): [*model_shape(model), planned], t("Training"): training}),
    )


def _charts(shown: Sequence[Chart]) -> Html:
    def drawn(chart: Chart) -> Html:
        figure = chart.figure.update_layout(template="plotly_white")
        options = {"config": {"displayModeBar": False}, "div_id": f"chart-{chart.key}"}
        body = Html(plotly.io.to_html(figure, include_plotlyjs=False, full_html=False, **options))
        return tag(
            "figure", "", tag("h3", "", chart.title), markup.caption(chart.about or ""), body
        )

    return tag("div", "tl-charts", *map(drawn, shown))


def _by_source(rows: Sequence[Row], colors: Sequence[str]) -> list[Html]:
    if "sources" not in rows[0]:
        return []
    chart = _charts([charts.by_source(rows, colors)])
    return [tag("h2", "", t("By source")), chart, markup.sources_table(rows, colors)]


def _settings(groups: Mapping[str, Sequence[str]]) -> Html:
    lines = [(name, " · ".join(phrases)) for name, phrases in groups.items()]
    return Html(tag("h2", "", t("Settings")) + markup.table([], lines, "tl-settings"))


def _trained_on(corpus: str, characters: int, options: Sequence[str]) -> list[str]:
    source = t("trained on {count:,} characters of {corpus}", count=characters, corpus=corpus)
    return [source, *(options or [t("the usual options")])]


def _page(title: str, *sections: Html, has_charts: bool = True) -> bytes:
    style = markup.STYLE + _PAGE_STYLE
    script = f"<script>{get_plotlyjs()}</script>" if has_charts else ""
    footer = markup.caption(f"Tokenizer Lab {__version__}")
    return (
        f'<!doctype html><html lang="{language()}"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{tag('title', '', title)}<style>{style}</style>{script}</head>"
        f"<body>{tag('main', 'stApp', tag('h1', '', title), *sections, footer)}</body></html>"
    ).encode()
