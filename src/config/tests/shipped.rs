//! The files in `config/`.

use std::path::Path;
use std::sync::Arc;

use super::{assert_same, load, load_bytes};
use crate::config::{DistillModel, Mode, Policy};
use crate::domain::Period;
use crate::privacy::DataKind;

const DEFAULT: &str = include_str!("../../../config/default.toml");

fn preset(name: &str) -> Policy {
    load(Some(&Path::new(env!("CARGO_MANIFEST_DIR")).join("config").join(name)), &[]).unwrap()
}

#[test]
fn the_default_file_states_the_built_in_defaults() {
    let (mut stated, built_in) = (preset("default.toml"), Policy::default());
    let kinds = std::mem::take(&mut Arc::make_mut(&mut stated.rules).privacy.kinds);
    for (kind, treatment) in &kinds {
        assert_eq!(built_in.rules(None).privacy.treatment(*kind), *treatment);
    }
    assert_eq!(kinds.len(), DataKind::Custom as usize + 1);
    assert_same(&stated, &built_in);
    assert_same(&Policy::from_toml("").unwrap(), &built_in);
}

#[test]
fn the_default_file_shows_every_key_and_its_examples_load() {
    let text = DEFAULT.replace("\n#: ", "\n");
    load_bytes(&text, &[("ACME_KEY", "another")]).unwrap();

    let shown: toml::Value = toml::from_str(&text).unwrap();
    let sections = "server store upstreams.openai context distill facts facts.fields.quantity memory memory.embeddings \
                    privacy privacy.patterns.EMPLOYEE sessions \
                    report tenancy models.house-* prices.house-large prices.house-large.long_context";
    for section in sections.split(' ').chain([""]) {
        let parts = || section.split('.').filter(|part| !part.is_empty());
        let table = parts().fold(&shown, |table, part| &table[part]);
        // The error for an unknown key lists all that the section takes.
        let probe: String = parts().map(|part| format!("{part:?}.")).collect();
        let error = Policy::from_toml(&format!("{probe}zzz = 1")).unwrap_err().to_string();
        for key in error.split_once("the keys here are ").unwrap().1.split(", ") {
            // An example that names a file would not load.
            let is_shown = table.get(key).is_some() || text.contains(&format!("\n# {key} = "));
            assert!(is_shown, "default.toml lacks {section}.{key}");
        }
    }
}

#[test]
fn presets_do_what_they_are_named_for() {
    assert!(preset("coding.toml").rules(None).memory.default_user.is_some());

    let sales = preset("sales-chat.toml");
    assert_eq!((sales.rules(None).context.mode, sales.rules(None).sessions.idle), (Mode::Auto, Period::hours(1)));

    let local = preset("local-model.toml");
    assert_eq!(local.upstreams["openai"].url.port(), Some(11434));
    assert_eq!(local.context(None, "qwen3:8b").window, Some(4096));

    let shadow = preset("shadow.toml");
    assert_eq!(shadow.rules(None).context.mode, Mode::Shadow);
    assert_eq!(shadow.rules(None).distill.model, DistillModel::None);
}
