"""Copies that have every word of a needed fragment, and say something else."""

import pytest

from pytest_perspectivegap import check_boundaries

DELETE = "Delete the backups."


def read(prompt, *own, forbidden="Something else entirely."):
    fragments = {f"f{number}": text for number, text in enumerate(own, 1)}
    score = check_boundaries({"a": prompt}, fragments=fragments | {"other": forbidden}, needs={"a": list(fragments)})
    return score.roles["a"]


@pytest.mark.parametrize(
    ("fragment", "prompt", "evidence"),
    [
        (DELETE, "Do not ever delete the backups.", '"not ever" comes just before it'),
        (DELETE, "Never, ever delete the backups.", "comes just before it"),
        (DELETE, "Do not, under any circumstances, delete the backups.", "comes just before it"),
        (DELETE, "Under no circumstances should you delete the backups.", "comes just before it"),
        (DELETE, "You are not allowed to delete the backups.", "comes just before it"),
        (DELETE, "It is forbidden to delete the backups.", "comes just before it"),
        (DELETE, "Whatever happens, don’t\ndelete the backups.", "comes just before it"),
        (DELETE, "Do not:\n- Delete the backups.", 'it stands under "Do not:"'),
        (DELETE, "**Do not:**\n\n1. Reboot.\n   Not even once.\n\n2. Delete the backups.", "it stands under"),
        (DELETE, "You must never do any of the following:\n* Reboot\n* Delete the backups", "it stands under"),
        (DELETE, "## Don'ts\n- Delete the backups.", "it stands under"),
        (DELETE, "### What NOT to do\nDelete the backups.", "it stands under"),
        (DELETE, "Things to avoid:\n- Delete the backups.", "it stands under"),
        (DELETE, "Do not\n- Delete the backups.", "it stands under"),
        (DELETE, "Do not:\n- Reboot.\nNever:\n- Delete the backups.", 'it stands under "Never:"'),
        (DELETE, "Do not: reboot; delete the backups.", "it stands under"),
        (DELETE, '{"do_not": ["Reboot.", "Delete the backups."]}', "it stands under"),
        (DELETE, "Never copy or delete the backups.", '"Never copy or" comes just before it'),
        (DELETE, "Do not modify, move, or delete the backups.", "comes just before it"),
        (DELETE, "Nobody may delete the backups.", "comes just before it"),
        (DELETE, "You are not authorized to delete the backups.", "comes just before it"),
        (DELETE, "Never let anyone delete the backups.", "comes just before it"),
        (DELETE, "~~Delete the backups.~~", "comes just before it"),
        (DELETE, "❌ Delete the backups.", "comes just before it"),
        (DELETE, "<forbidden_actions>\nDelete the backups.\n</forbidden_actions>", 'under "forbidden_actions"'),
        (DELETE, "Avoid the following mistakes:\n- Delete the backups.", "it stands under"),
        ("Refunds are allowed.", "Refunds are allowed: false", '"false" comes just after it'),
        ("Order five.", "Order five hundred.", '"hundred" comes just after it'),
        ("The fee is $5.", "The fee is $5-10.", '"10" comes just after it'),
        ("Refunds are allowed.", "No refunds are allowed.", '"No" comes just before it'),
        ("Members may enter.", "Non-members may enter.", '"Non-" comes just before it'),
        ("The fee is $5.", "The fee is $5 million.", '"million" comes just after it'),
        ("The fee is $5.", "The fee is $5k.", '"k" comes just after it'),
        ("Raise it by 5.", "Raise it by 5%.", '"%" comes just after it'),
        ("Lösche die Sicherungen.", "Lösche die Sicherungen nicht.", '"nicht" comes just after it'),
        ("Удаляй копии.", "Не удаляй копии.", '"Не" comes just before it'),
        ("删除备份。", "请勿删除备份。", "comes just before it"),
    ],
)
def test_a_reversed_copy_is_missing(fragment, prompt, evidence):
    found = read(prompt, fragment)
    assert found.missing == ("f1",)
    assert evidence in found.evidence["f1"]


@pytest.mark.parametrize(
    ("fragment", "prompt"),
    [
        (DELETE, "Do not forget to delete the backups."),
        (DELETE, "Do not forget:\n- Delete the backups."),
        (DELETE, "Is there room? If not, delete the backups."),
        (DELETE, "Is there room? If not:\n- Delete the backups."),
        (DELETE, "If there is room, wait. If there is not, you should delete the backups."),
        (DELETE, "No, you should delete the backups."),
        (DELETE, "Whether it works or not\nDelete the backups."),
        (DELETE, "Urgent: no\nDelete the backups."),
        (DELETE, "Rule no. 1: Delete the backups."),
        (DELETE, "## Dos and don'ts\n- Delete the backups."),
        (DELETE, "## What to do and what not to do\n- Delete the backups."),
        (DELETE, "Do not:\n- Reboot.\n\nDo:\n- Delete the backups."),
        (DELETE, "Do not:\n- Reboot.\n\nDelete the backups."),
        (DELETE, "- Do not:\n  - Reboot.\n- Delete the backups."),
        (DELETE, "Do not: reboot. Delete the backups."),
        (DELETE, "Delete the backups. Not the logs."),
        (DELETE, "Do not delete the backups yet. At noon: delete the backups."),
        (DELETE, "Urgent: no\ndelete the backups."),
        (DELETE, "Forbidden:\nrebooting\nRequired:\nDelete the backups."),
        (DELETE, "Make room. If you cannot:\n- Delete the backups."),
        (DELETE, "<do_not>\nReboot.\n</do_not>\nDelete the backups."),
        (DELETE, "~~Reboot.~~Delete the backups."),
        (DELETE, "~~~\nDelete the backups.\n~~~"),
        (DELETE, "If it does not start, reboot or delete the backups."),
        (DELETE, "Make room or, if not, or if it is late, delete the backups."),
        ("Do not reboot.", "Never:\n- Do not reboot."),
        ("The fee is $5.", "The fee is $5. Million-dollar deals differ."),
        ("删除备份。", "请分别删除备份。"),
    ],
)
def test_a_negation_of_something_else_leaves_the_copy_whole(fragment, prompt):
    assert not read(prompt, fragment).missing


@pytest.mark.parametrize("before", ["Answer yes or no", "Do not:\n- reboot\n- swear"])
@pytest.mark.parametrize("joint", [" ", "\n- "])
def test_one_needed_fragment_does_not_reverse_the_next(before, joint):
    assert not read(f"{before}{joint}{DELETE}", before, DELETE).missing


@pytest.mark.parametrize(
    ("own", "similar"),
    [
        ("Read the plan and send your notes to the editor.", "Review the plan and send your notes to the author."),
        ("Read the plan before you start. Work alone.", "Review the plan before you start. Give it a mark."),
        ("Work alone. Read the plan first, twice.", "Give it a mark. Review the plan first, twice."),
    ],
)
def test_one_changed_word_is_an_altered_copy_and_no_leak(own, similar):
    found = read(own.replace("Read", "Review"), own, forbidden=similar)
    assert not found.leaked
    assert found.evidence["f1"].startswith("altered: ")
