import json
import pkgutil
from typing import Annotated

import typer

MAIN = {
    "gl_step": "training",
    "distill_epoch": "training",
    "overhead": "whole_studies",
    "study": "whole_studies",
    "features": "audio",
    "predict": "audio",
    "crnn_step": "training",
    "encoder": "encoder",
    "confirmation": "verdicts",
}
MODULES = MAIN | {
    "gl_step_64": "training",
    "scaling": "whole_studies",
    "crnn_step_float32": "training",
    "predict_beside_busy_core": "busy_core",
    "recordings": "recordings",
    "commands": "commands",
    "dry_run": "dry_run",
    "search": "search",
    "report": "report",
    "crossed_test": "verdicts",
    "soak": "soak",
    "error_rates": "error_rates",
}


def main(
    name: Annotated[
        str | None,
        typer.Argument(help=f"One of {', '.join(MODULES)}. Default: the first {len(MAIN)}."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Time the product beside a plain baseline. Example: python -m benchmarks gl_step"""
    if name and name not in MODULES:
        raise typer.BadParameter(f"choose from {', '.join(MODULES)}")
    results = {}
    for each in [name] if name else MAIN:
        results[each] = pkgutil.resolve_name(f"benchmarks.{MODULES[each]}:{each}")()
        if not as_json:
            print(
                each, *(f"  {key:<44}{value:.4g}" for key, value in results[each].items()), sep="\n"
            )
    if as_json:
        print(json.dumps(results[name] if name else results))


if __name__ == "__main__":
    typer.run(main)
