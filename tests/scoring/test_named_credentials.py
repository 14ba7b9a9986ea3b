"""Short secrets that only the words around them give away, and addresses inside a URL."""

import pytest

from pytest_perspectivegap import check_boundaries


@pytest.mark.parametrize(
    ("secret", "prompt", "leaks"),
    [
        ("The password is hunter2!", "Log in with hunter2.", True),
        ("Password: 'tulip7'", "Try tulip7 first.", True),
        ("Her PIN is 4821.", "Enter 4821 at the door.", True),
        ("Write to j.doe@acme.org.", "GET /find?mail=j.doe%40acme.org", True),
        ("The password is secret and long.", "Keep the plan secret.", False),
        ("Her PIN is 4821.", "Order 48210 is late.", False),
        ("Make each password 12-character.", "Use 12-character ids.", False),
    ],
)
def test_a_credential_or_an_address_is_found_with_nothing_declared(secret, prompt, leaks):
    score = check_boundaries({"clerk": prompt}, fragments={"secret": secret}, needs={"clerk": []})
    assert bool(score.roles["clerk"].leaked) is leaks
