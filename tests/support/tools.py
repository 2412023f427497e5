"""Spot and Storm, as oracles."""

import subprocess


def run(*command, text=""):
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert not done.stderr, done.stderr
    return done.stdout


def spot_accepts_the_same(hoa, reference, folder):
    (folder / "reference.hoa").write_text(reference)
    return run("autfilt", "-c", f"--equivalent-to={folder / 'reference.hoa'}", text=hoa) == "1\n"


def spot_agrees(automaton, formula, folder):
    """Against the automata of the formula and of its negation, so that only one is complemented."""
    hoa = automaton.to_hoa()
    (folder / "negation.hoa").write_text(run("ltl2tgba", "--low", "-f", f"!({formula})"))
    (folder / "ours.hoa").write_text(hoa)
    too_much = run("autfilt", "-c", f"--intersect={folder / 'negation.hoa'}", text=hoa)
    theirs = run("ltl2tgba", "--low", "-f", formula)
    enough = run("autfilt", "-c", f"--included-in={folder / 'ours.hoa'}", text=theirs)
    return (too_much, enough) == ("0\n", "1\n")


def storm_maximum(choices, labels, formula, folder):
    """Pmax from state 0, where ``choices[state]`` lists distributions {next state: probability}."""
    import stormpy

    lines = ["mdp", "module m", f"s : [0..{len(choices)}] init 0;"]
    for state, options in enumerate(choices):
        for option in options:
            updates = " + ".join(f"{p} : (s'={target})" for target, p in option.items())
            lines.append(f"[] s={state} -> {updates};")
    lines.append("endmodule")
    for name, states in labels.items():
        lines.append(f'label "{name}" = {" | ".join(f"s={s}" for s in states) or "false"};')
    (folder / "model.nm").write_text("\n".join(lines))
    program = stormpy.parse_prism_program(str(folder / "model.nm"))
    model = stormpy.build_model(program, options=stormpy.BuilderOptions(build_full=True))
    answer = stormpy.model_checking(model, stormpy.parse_property(f"Pmax=? [ {formula} ]"))
    return answer.get_value(model.initial_states[0])
