//! The working set shows a file as it is now, and never a version that was replaced.

use super::*;

fn fees(rate: &str) -> String {
    let rules: String = (0..6).map(|n| format!("    check_rule(boat, {n})\n")).collect();
    format!("def fee(boat):\n{rules}    return length * {rate}\n# end of the fees\n")
}

fn after(changes: &[(&str, Value, &str)]) -> String {
    let numbered: String = fees("winter").lines().zip(1..).map(|(line, n)| format!("{n:>4}\t{line}\n")).collect();
    let read = [("read_file", json!({"path": "/work/src/fees.py"}), numbered.as_str())];
    prompt(64_000, &agent(&[&read[..], changes].concat(), 70))
}

#[test]
fn a_file_is_shown_unbroken_with_its_indentation_and_without_its_numbers() {
    assert!(after(&[]).contains(&fees("winter").trim_end().replace('\n', "\n|")));
}

#[test]
fn an_edit_is_applied_in_place_in_every_shape() {
    let (old, new) = ("    return length * winter", "    return length * summer");
    let patch = format!(
        "*** Begin Patch\n*** Update File: src/fees.py\n@@\n     check_rule(boat, 5)\n-{old}\n+{new}\n*** End Patch"
    );
    for change in [
        ("Edit", json!({"file_path": "src/fees.py", "old_string": old, "new_string": new}), "ok"),
        ("modify", json!({"path": "/work/src/fees.py", "edits": [{"oldText": old, "newText": new}]}), "ok"),
        ("apply_patch", json!({"input": patch}), "ok"),
        ("save", json!({"path": "src/fees.py", "content": fees("summer")}), "ok"),
        ("bash", json!({"command": format!("cat > src/fees.py <<'END'\n{}END", fees("summer"))}), ""),
        ("read_file", json!({"path": "/work/src/fees.py"}), &fees("summer")),
    ] {
        let prompt = after(&[change]);
        assert!(
            prompt.contains(&fees("summer").trim_end().replace('\n', "\n|")) && !prompt.contains("winter"),
            "{prompt}"
        );
    }
}

#[test]
fn lines_that_were_changed_out_of_sight_are_not_shown() {
    for change in [
        ("Edit", json!({"file_path": "src/fees.py", "old_string": "winter", "new_string": "summer"}), "ok"),
        ("bash", json!({"command": "sed -i 's/w.nter/summer/' src/fees.py"}), ""),
        ("bash", json!({"command": "git reset --hard"}), ""),
    ] {
        let prompt = after(&[change]);
        assert!(!prompt.contains("* winter"), "{prompt}");
    }
}

#[test]
fn an_edit_that_failed_changes_nothing() {
    let edit =
        json!({"file_path": "src/fees.py", "old_string": "    return length * winter", "new_string": "    return 0"});
    let prompt = after(&[("Edit", edit, "Error: the file is locked")]);
    assert!(prompt.contains("|    return length * winter") && !prompt.contains("|    return 0"), "{prompt}");
}

#[test]
fn a_result_that_points_to_a_folded_one_gets_it_back() {
    let (file, text) =
        (json!({"path": "notes"}), (0..400).map(|n| format!("key {n} is under its stone\n")).collect::<String>());
    let mut messages = agent(&[("read", file.clone(), &text)], 60);
    assert!(!prompt(64_000, &messages).contains(&text.replace('\n', "\n|")));
    messages.extend([tool_call("c", "read", file), tool_result("c", "File unchanged since the last read.")]);
    assert!(prompt(64_000, &messages).contains(&text.replace('\n', "\n|")));
}

#[test]
fn an_edit_that_the_user_declined_changes_nothing() {
    let edit =
        json!({"file_path": "src/fees.py", "old_string": "    return length * winter", "new_string": "    return 0"});
    let prompt = after(&[("Edit", edit, "The user rejected this edit.")]);
    assert!(prompt.contains("|    return length * winter") && !prompt.contains("|    return 0"), "{prompt}");
}

#[test]
fn an_edit_of_every_match_leaves_none_of_them() {
    let text = format!("{}    log(fee)\n{}    log(fee)\n", fees("winter"), fees("summer"));
    let edit =
        json!({"file_path": "b.py", "old_string": "    log(fee)", "new_string": "    pass", "replace_all": true});
    let prompt = after(&[("read_file", json!({"path": "b.py"}), &text), ("Edit", edit, "ok")]);
    assert!(prompt.contains("* summer") && !prompt.contains("log(fee)"), "{prompt}");
}
