"""The commands that take a finished run."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from simevals.cli.shared import listed, say
from simevals.core.errors import SimEvalsError, blaming

commands = typer.Typer()


def _repeated(flag: str, form: str, text: str) -> Any:
    return typer.Option(flag, metavar=form, help=f"{text} May be repeated.")


Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that a run wrote.")]
Arms = Annotated[
    str | None, typer.Option(help="Arms to set against the baseline, with commas. Default: the shortlist.")
]
Layout = Annotated[str, typer.Option("--design", help="between or within subjects.")]
Trials = Annotated[int | None, typer.Option(min=1, help="Test trials for each participant.")]
Cases = Annotated[int | None, typer.Option(min=1, help="Different test cases. Default: four times the trials.")]
Practice = Annotated[
    int | None, typer.Option(help="Trials with feedback before each arm. Default: as the run simulated, or 4.")
]
Seed = Annotated[int, typer.Option(help="The seed for every random draw.")]
Columns = Annotated[
    list[str] | None,
    _repeated("--column", "ROLE=NAME", "The responses' column for participant, arm, case, decision, truth and so on."),
]


def _pairs(given: list[str] | None, flag: str) -> dict[str, str]:
    """Split at the last "=" for answers such as "<=50K=low", and otherwise at the first."""
    parts = [pair.rpartition("=") if flag in ("--answer", "--match") else pair.partition("=") for pair in given or []]
    for name, equals, value in parts:
        if not (name and equals):
            raise SimEvalsError(f"{flag} takes two names with = between them. Got {name + equals + value!r}.")
    return {name.strip(): value.strip() for name, _, value in parts}


@commands.command()
def report(
    folder: Folder,
    out: Annotated[Path | None, typer.Option(help="A folder to write to instead of DIR.")] = None,
    formats: Annotated[
        str, typer.Option(help='Of the figures and tables, with commas; "" writes the page alone.')
    ] = "svg,pdf,png,csv,md,tex",
    gallery: Annotated[
        bool | None, typer.Option(help="Show cases from the data. Default: yes, unless the report there has none.")
    ] = None,
) -> None:
    """Rebuild a run's report, and write its figures and tables as files."""
    from simevals.report.writing import check_formats, write_files, write_report
    from simevals.report.written import read_report
    from simevals.results.folder import REPORT, REPORT_FILES
    from simevals.results.result import load

    endings = listed(formats)
    check_formats(endings)
    result = load(folder)
    out = out or folder
    with blaming(f"Making the folder {out}", "Choose another --out."):
        out.mkdir(parents=True, exist_ok=True)
    write_report(result, out / REPORT, gallery=gallery)
    written = read_report(out / REPORT)
    say(f"Wrote {out / REPORT}, {'with' if written and written.has_gallery else 'without'} cases from the data")
    if endings:
        write_files(result, out / REPORT_FILES, endings)
        say(f"Wrote figures, tables and the methods paragraph to {out / REPORT_FILES}")


@commands.command()
def plan(
    folder: Folder,
    arms: Arms = None,
    design: Layout = "between",
    effect: Annotated[float | None, typer.Option(help="The gain in people's accuracy to find, such as 0.05.")] = None,
    accuracy: Annotated[float | None, typer.Option(help="People's accuracy under the baseline.")] = None,
    trials: Trials = None,
    cases: Cases = None,
    practice: Practice = None,
    variation: Annotated[
        list[str] | None,
        _repeated("--variation", "SOURCE=SHARE", "Variance from people, cases, people_by_arm or cases_by_arm."),
    ] = None,
    pilot: Annotated[Path | None, typer.Option(help="Responses to estimate all of those from.")] = None,
    columns: Columns = None,
    power: Annotated[float, typer.Option(help="The chance of finding the effect.")] = 0.8,
    simulations: Annotated[int, typer.Option(help="Simulated studies for each figure.")] = 1000,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Let simulated people take the study, and analyse their responses.")
    ] = False,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="For the power curves. Default: DIR/plan.")] = None,
) -> None:
    """Say how many participants and trials a human study needs."""
    from simevals.humans import planning
    from simevals.humans.rehearsing import RESPONSES_FILE
    from simevals.humans.terminal import show_plan
    from simevals.report.terminal import console

    with blaming("Reading --variation", "Give shares such as people=0.1."):
        shares = {name: float(share) for name, share in _pairs(variation, "--variation").items()}
    made = planning.plan(
        folder,
        arms=listed(arms),
        design=design,
        effect=effect,
        accuracy=accuracy,
        trials=trials,
        cases=cases,
        practice=practice,
        variation=shares,
        pilot=pilot,
        columns=_pairs(columns, "--column"),
        power=power,
        simulations=simulations,
        rehearse=rehearse,
        seed=seed,
    )
    show_plan(made, console())
    row = made.recommended
    if row is not None:
        sizes = [f"--{name}={row[name]:.0f}" for name in ("participants", "trials", "cases")]
        words = [str(folder), f"--arms={','.join(made.arms[1:])}", f"--design={design}", *sizes]
        if practice is not None:
            words.append(f"--practice={practice}")
        if seed:
            words.append(f"--seed={seed}")
        say(f"To build it: simevals export {shlex.join(words)}")
    out = out or folder / "plan"
    made.save(out)
    say(f"Power curves are in {out}")
    if rehearse:
        say(f"To analyse the rehearsal again: simevals compare {shlex.quote(str(out / RESPONSES_FILE))}")


@commands.command()
def export(
    folder: Folder,
    out: Annotated[Path | None, typer.Option(help="A new folder. Default: DIR/human-study.")] = None,
    arms: Arms = None,
    design: Layout = "between",
    participants: Annotated[int | None, typer.Option(help="Sequences to prepare, at least. Default: 120.")] = None,
    trials: Trials = None,
    cases: Cases = None,
    practice: Practice = None,
    checks: Annotated[int, typer.Option(help="Attention checks.")] = 2,
    mix: Annotated[
        str | None,
        typer.Option(help="balanced, or natural for the data's own. Default: as the run simulated, or balanced."),
    ] = None,
    question: Annotated[str | None, typer.Option(help="What participants are asked.")] = None,
    answers: Annotated[list[str] | None, _repeated("--answer", "CLASS=TEXT", "A class's name on its button.")] = None,
    consent: Annotated[Path | None, typer.Option(help="A text file for the consent page.")] = None,
    instructions: Annotated[Path | None, typer.Option(help="A text file that introduces the task.")] = None,
    time_limit: Annotated[float | None, typer.Option(help="Seconds allowed for each test trial.")] = None,
    submit_url: Annotated[str | None, typer.Option(help="An address that responses are posted to, as CSV.")] = None,
    completion_url: Annotated[str | None, typer.Option(help="Where participants go at the end.")] = None,
    png: Annotated[bool, typer.Option(help="Also write images and a manifest for survey tools.")] = True,
    font: Annotated[Path | None, typer.Option(help="A font file for the images.")] = None,
    seed: Seed = 0,
) -> None:
    """Build a study that people can take: a site, an answer key and images."""
    from simevals.humans import exporting

    made = exporting.export(
        folder,
        out,
        arms=listed(arms),
        design=design,
        participants=participants,
        trials=trials,
        cases=cases,
        practice=practice,
        checks=checks,
        mix=mix,
        question=question,
        answers=_pairs(answers, "--answer"),
        consent=consent,
        instructions=instructions,
        time_limit=time_limit,
        submit_url=submit_url,
        completion_url=completion_url,
        png=png,
        font=font,
        seed=seed,
    )
    say(made)


@commands.command()
def compare(
    paths: Annotated[
        list[str], typer.Argument(metavar="[DIR] RESPONSES", help="A run's folder, and a table or folder of responses.")
    ],
    study: Annotated[Path | None, typer.Option(help="The exported study, if it is not in DIR.")] = None,
    columns: Columns = None,
    answers: Annotated[list[str] | None, _repeated("--answer", "ANSWER=LABEL", "What an answer means.")] = None,
    where: Annotated[list[str] | None, _repeated("--where", "COLUMN=VALUE", "Read only these rows.")] = None,
    match: Annotated[list[str] | None, _repeated("--match", "THEIRS=OURS", "An arm's name in the run.")] = None,
    baseline: Annotated[str | None, typer.Option(help="The control arm.")] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="The score above which the model says yes. Default: 0.5.")
    ] = None,
    keep_inattentive: Annotated[
        bool, typer.Option("--keep-inattentive", help="Keep those who failed an attention check.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for the tables and an exported study's replay.")] = None,
) -> None:
    """Give people's results under each arm, and their agreement with a run's agents."""
    from simevals.humans import comparing
    from simevals.humans.terminal import show_comparison
    from simevals.report.terminal import console

    if len(paths) > 2:
        raise SimEvalsError("Give at most a run's folder and one table or folder of responses.")
    made = comparing.compare(
        paths[-1],
        paths[0] if len(paths) == 2 else None,
        study=study,
        columns=_pairs(columns, "--column"),
        answers=_pairs(answers, "--answer"),
        where=_pairs(where, "--where"),
        match=_pairs(match, "--match"),
        baseline=baseline,
        threshold=threshold,
        keep_inattentive=keep_inattentive,
    )
    show_comparison(made, console())
    if out is not None:
        made.save(out)
        say(f"Tables are in {out}")
        for omission in made.left_out:
            say(f"Note: {omission}")
        if made.has_replay:
            replay = shlex.quote(str(out / comparing.REPLAY))
            say(f"The study's replay, which holds cases from its data, is for: simevals validate {replay}")
