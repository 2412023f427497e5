"""Calling a policy, which may be the user's code."""

from typing import Any

from learners.results.policy import Policy
from type2 import Error, InvalidInput
from type2.errors import brief, raised


def require_policy(candidate: object) -> Policy:
    if not isinstance(candidate, Policy):
        raise InvalidInput(
            f"{brief(candidate)} is not a policy. Give result.policy, Policy.load(path), or "
            "Policy.from_function(act) for a function from a state to an action."
        )
    return candidate


def act(policy: Policy, memory: Any, state: Any) -> Any:
    try:
        return policy.action(memory, state)
    except Error:
        raise
    except Exception as error:
        raise raised("The policy", error, f"in state {brief(state)}") from error


def remember(policy: Policy, memory: Any, state: Any, letter: Any) -> Any:
    try:
        return policy.next_memory(memory, state, letter)
    except Error:
        raise
    except Exception as error:
        where = f"in state {brief(state)}, on the letter {brief(letter)}"
        raise raised("The policy's next_memory", error, where) from error


def strangeness(policy: Policy, state: Any) -> tuple[str, ...]:
    """A note, if the policy was not made for ``state``."""
    if policy._knows(state):
        return ()
    return (
        f"The policy never saw the state {brief(state)}, and takes the first action there. If that "
        "is a surprise, check that it was made for this environment and this state=.",
    )
