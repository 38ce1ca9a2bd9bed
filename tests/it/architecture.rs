//! One crate lets any module import any other, so this reads the sources and checks who imports whom.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

/// A module imports only from the rows after its own.
const ROWS: &[&[&str]] = &[
    &["cli"],
    &["proxy", "api", "mcp"],
    &["services"],
    &["worker", "users"],
    &["summary", "embedding", "prompts"],
    &["call"],
    &["memory"],
    &["state"],
    &["billing"],
    &["thread"],
    &["store", "upstream", "identity", "telemetry"],
    &["context"],
    &["wire"],
    &["config"],
    &["domain"],
    &["privacy"],
    &["text", "cache"],
    &["concurrency"],
];

type Name = Vec<String>;

/// What one file names outside its tests. Paths are absolute, without `crate`.
#[derive(Default)]
struct Source {
    module: Name,
    children: BTreeSet<String>,
    paths: BTreeSet<Name>,
    reexports: BTreeMap<String, Name>,
    /// The other crates and the variants that it names, such as `tokio` and `Format::Chat`.
    outside: BTreeSet<String>,
}

impl Source {
    fn absolute(&self, path: &[String]) -> Option<Name> {
        let ups = path.iter().take_while(|segment| *segment == "super").count();
        match path.first()?.as_str() {
            "crate" => Some(path[1..].to_vec()),
            "self" => Some([&self.module, &path[1..]].concat()),
            first if ups > 0 || (self.children.contains(first) && path.len() > 1) => {
                Some([&self.module[..self.module.len() - ups], &path[ups..]].concat())
            }
            _ => None,
        }
    }

    fn add(&mut self, path: &[String]) {
        match self.absolute(path) {
            Some(path) => drop(self.paths.insert(path)),
            None if path.len() > 1 => drop(self.outside.insert(path.join("::"))),
            None => {}
        }
    }
}

fn is_test(attributes: &[Attribute]) -> bool {
    attributes
        .iter()
        .filter_map(|attribute| attribute.meta.require_list().ok())
        .any(|list| list.tokens.to_string() == "test")
}

fn leaves(tree: &UseTree, start: &[String]) -> Vec<Name> {
    let with = |name: &syn::Ident| {
        if name == "self" && !start.is_empty() { start.to_vec() } else { [start, &[name.to_string()]].concat() }
    };
    match tree {
        UseTree::Path(path) => leaves(&path.tree, &with(&path.ident)),
        UseTree::Name(name) => vec![with(&name.ident)],
        UseTree::Rename(rename) => vec![with(&rename.ident)],
        UseTree::Glob(_) => vec![start.to_vec()],
        UseTree::Group(group) => group.items.iter().flat_map(|tree| leaves(tree, start)).collect(),
    }
}

impl Visit<'_> for Source {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if is_test(&module.attrs) => {}
            Item::Impl(block) if is_test(&block.attrs) => {}
            Item::Use(import) => {
                for path in leaves(&import.tree, &[]) {
                    match self.absolute(&path).filter(|path| path.starts_with(&self.module)) {
                        Some(own) if !matches!(import.vis, Visibility::Inherited) => {
                            self.reexports.insert(own.last().unwrap().clone(), own);
                        }
                        _ => self.add(&path),
                    }
                }
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(&path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>());
        visit::visit_path(self, path);
    }
}

fn read(module: Name, tree: &mut BTreeMap<Name, Source>) {
    let stem = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module.join("/"));
    let files = [stem.with_extension("rs"), stem.join("mod.rs"), stem.join("lib.rs")];
    let file = syn::parse_file(&files.iter().find_map(|file| fs::read_to_string(file).ok()).unwrap()).unwrap();
    let children = file.items.iter().filter_map(|item| match item {
        Item::Mod(child) if child.content.is_none() && !is_test(&child.attrs) => Some(child.ident.to_string()),
        _ => None,
    });
    let mut source = Source { module: module.clone(), children: children.collect(), ..Source::default() };
    source.children.iter().for_each(|child| read([&module[..], std::slice::from_ref(child)].concat(), tree));
    if !module.is_empty() && module[0] != "internal" {
        source.visit_file(&file);
        tree.insert(module, source);
    }
}

fn tree() -> BTreeMap<Name, Source> {
    let mut tree = BTreeMap::new();
    read(Name::new(), &mut tree);
    tree
}

/// The file that defines what `path` names.
fn home<'a>(tree: &'a BTreeMap<Name, Source>, path: &[String]) -> Option<&'a Name> {
    let (module, source) = (1..=path.len()).rev().find_map(|length| tree.get_key_value(&path[..length]))?;
    match path.get(module.len()).and_then(|item| source.reexports.get(item)) {
        Some(origin) => home(tree, origin),
        None => Some(module),
    }
}

fn row(module: &str) -> usize {
    ROWS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} is in no row"))
}

#[test]
fn imports_point_down() {
    let mut wrong = BTreeSet::new();
    for (module, source) in tree() {
        let others = source.paths.iter().filter_map(|path| path.first()).filter(|other| **other != module[0]);
        let upward = others.filter(|other| row(other) <= row(&module[0]));
        wrong.extend(upward.map(|other| format!("{} imports {other}", module.join("/"))));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let tree = tree();
    let imports = |module: &Name| -> BTreeSet<&Name> {
        tree[module].paths.iter().filter_map(|path| home(&tree, path)).filter(|other| *other != module).collect()
    };
    let reached: BTreeMap<_, _> = tree
        .keys()
        .map(|module| {
            let (mut reached, mut next) = (BTreeSet::new(), vec![module]);
            while let Some(from) = next.pop() {
                next.extend(imports(from).into_iter().filter(|other| reached.insert(*other)));
            }
            (module, reached)
        })
        .collect();
    let mut wrong = Vec::new();
    for module in tree.keys() {
        let circular = imports(module).into_iter().filter(|other| reached[other].contains(module));
        wrong.extend(circular.map(|other| format!("{} imports {}", module.join("/"), other.join("/"))));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Asserts that only files for which `may` holds name a path that has one of `words` in it.
fn confine(words: &[&str], may: impl Fn(&str) -> bool) {
    let mut wrong = BTreeSet::new();
    for (module, source) in tree().iter().filter(|(module, _)| !may(&module.join("/"))) {
        let named = source.outside.iter().cloned().chain(source.paths.iter().map(|path| path.join("::")));
        let barred = named.filter(|path| words.iter().any(|word| path.contains(word)));
        wrong.extend(barred.map(|path| format!("{} names {path}", module.join("/"))));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_planner_does_no_io_and_reads_no_clock() {
    let impure = ["tokio", "reqwest", "std::fs", "std::net", "std::env", "Clock", "::now", "tracing"];
    confine(&impure, |file| !file.starts_with("context"));
}

#[test]
fn only_the_store_speaks_sql() {
    confine(&["sqlx"], |file| file.starts_with("store"));
}

#[test]
fn the_api_and_the_command_line_keep_their_crates_to_themselves() {
    confine(&["utoipa"], |file| file.starts_with("api"));
    confine(&["rmcp"], |file| file.starts_with("mcp"));
    confine(&["clap", "comfy_table", "anyhow"], |file| file.starts_with("cli"));
}

#[test]
fn only_wire_tells_one_format_from_another() {
    // The policy gives each built-in upstream its format, and the demo plays one client.
    confine(&["Format::Chat", "Format::Responses", "Format::Messages", "Format::Gemini", "Format::Ollama"], |file| {
        ["wire", "config", "cli/demo"].iter().any(|home| file.starts_with(home))
    });
}
