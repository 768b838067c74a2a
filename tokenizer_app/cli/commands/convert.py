"""toklab convert: a whole model as a GGUF file, for llama.cpp."""

from argparse import Namespace

from tokenizer_app.cli.options import JSON, Option
from tokenizer_app.cli.paths import kept_path, output_file
from tokenizer_app.cli.terminal import print_json, print_line, progress_bars, warn
from tokenizer_core.formats.gguf_model import OUTTYPES, convert

OPTIONS = [
    Option("MODEL", "a folder with config.json, the weights and the tokenizer", kept_path),
    Option("--llama-cpp DIR", "a clone of llama.cpp", kept_path, required=True),
    Option("--out F.gguf", "a new file", output_file, required=True),
    Option("--outtype T", f"of the weights: {', '.join(OUTTYPES)} (default: the converter's)"),
    JSON,
]


def run(arguments: Namespace) -> None:
    with progress_bars(in_lines=True) as progress:
        check = convert(
            arguments.model,
            arguments.llama_cpp,
            arguments.out,
            outtype=arguments.outtype,
            progress=progress,
        )
    warn(map(str, check.warnings))
    if arguments.json:
        print_json({"out": arguments.out, "check": check.as_json()})
    else:
        print_line(
            f"Wrote {arguments.out}. {check.library} gave the same {check.tokens:,} ids on "
            f"{check.texts:,} texts."
        )
