"""What a study tells those who take it, whether people or a language model."""

INTRODUCTION = (
    "You will see one case at a time, sometimes with a computer model's output or other aids. "
    "A model can be wrong, so use your own judgement."
)


def study_rules(practice: int, tests: int, is_enriched: bool, feedback: bool = True) -> list[str]:
    """`is_enriched` says that rare answers were made as common as the others."""
    rules = []
    if practice:
        shown = ", and show you the right answer" if feedback else ""
        rules.append(f"{practice} of the cases are for practice{shown}.")
    rules.append(f"{tests} cases count. You will not be told their answers, and you cannot go back.")
    if is_enriched:
        rules.append(
            "The cases were picked so that each answer is about equally common. "
            "A rare outcome is therefore more common here than in real life."
        )
    return rules
