//! One crate lets any module import any other, so this reads the sources and checks the direction.

use std::fs;
use std::path::{Path, PathBuf};

/// A module imports only from the rows after its own.
const ROWS: &[&[&str]] = &[
    &["cli"],
    &["proxy", "admin"],
    &["services"],
    &["distill"],
    &["session", "memory", "ledger"],
    &["store", "upstream", "identity"],
    &["context"],
    &["wire"],
    &["domain"],
    &["privacy"],
    &["config", "text", "concurrency"],
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => {
            [path.to_owned(), path.with_extension("rs")].into_iter().filter(|file| file.is_file()).take(1).collect()
        }
    }
}

fn forbid(module: &str, words: &[String]) {
    let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module));
    assert!(!files.is_empty(), "there is no module {module}");
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "rs")) {
        let source = fs::read_to_string(file).unwrap();
        let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
        for line in code {
            assert!(
                !words.iter().any(|word| line.contains(word)),
                "{} must not have `{}`",
                file.display(),
                line.trim()
            );
        }
    }
}

#[test]
fn imports_point_down() {
    for (row, modules) in ROWS.iter().enumerate() {
        for module in *modules {
            let others = ROWS[..=row].iter().flat_map(|row| *row).filter(|other| *other != module);
            forbid(
                module,
                &others.map(|other| format!("crate::{other}")).chain(["crate::{".into()]).collect::<Vec<_>>(),
            );
        }
    }
}

#[test]
fn every_module_has_a_row() {
    let declared =
        include_str!("../../src/lib.rs").lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    for module in declared {
        assert!(ROWS.iter().any(|row| row.contains(&module)), "{module} is in no row");
    }
}

#[test]
fn the_planner_does_no_io_and_reads_no_clock() {
    forbid(
        "context",
        &["tokio", "reqwest", "std::fs", "std::net", "std::env", "Clock", "::now()", "tracing"].map(String::from),
    );
}

#[test]
fn only_the_store_speaks_sql() {
    for module in ROWS.iter().flat_map(|row| *row).filter(|module| **module != "store") {
        forbid(module, &["sqlx".into()]);
    }
}
