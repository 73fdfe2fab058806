//! Holds `src` to the structure that CONTRIBUTING.md describes. Test code is exempt.

#![allow(clippy::unwrap_used, reason = "a test stops at the first fault")]

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// Each module may import only from those before it.
const LAYERS: [&str; 18] = [
    "api",
    "hash",
    "json",
    "text",
    "time",
    "api_error",
    "rules",
    "tracker",
    "run",
    "monitor",
    "history",
    "cache",
    "engine",
    "recorder",
    "runtime",
    "library",
    "controller",
    "cli",
];
const FIRST_IMPURE_LAYER: &str = "runtime";

/// A module's path from the crate's root, such as `["run", "plan"]`.
type Module = Vec<String>;

/// The source of each module, without its comments and its tests.
fn sources() -> BTreeMap<Module, String> {
    fn read(directory: &Path, parent: &Module, sources: &mut BTreeMap<Module, String>) {
        for path in std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_stem().unwrap().to_str().unwrap();
            let module = if name == "mod" {
                parent.clone()
            } else {
                [&parent[..], &[name.into()]].concat()
            };
            if ["lib", "main", "bin", "tests", "testing", "simulation"].contains(&name) {
                continue;
            } else if path.is_dir() {
                read(&path, &module, sources);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let source = std::fs::read_to_string(&path).unwrap();
                let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
                let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
                sources.insert(module, lines.collect::<Vec<_>>().join("\n"));
            }
        }
    }
    let mut sources = BTreeMap::new();
    read(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        &Vec::new(),
        &mut sources,
    );
    assert!(sources.len() > LAYERS.len());
    sources
}

/// The paths that a file names, in `use` items or in full, with each `{…}` spelled out.
fn paths(source: &str) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\s*(?:pub\S* )?use ([\w\s:{},]*);|\b((?:crate|super)(?:::\w+)+)").unwrap());
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|[{},]").unwrap());
    for found in PATH.captures_iter(source) {
        let tree = format!("{},", found.get(1).or(found.get(2)).unwrap().as_str());
        let mut prefixes = vec![0];
        let mut current: Vec<String> = Vec::new();
        for token in TOKEN.find_iter(&tree).map(|token| token.as_str()) {
            match token {
                "{" => prefixes.push(current.len()),
                "," | "}" => {
                    if current.len() > *prefixes.last().unwrap() {
                        paths.push(current.clone());
                    }
                    if token == "}" {
                        prefixes.pop();
                    }
                    current.truncate(*prefixes.last().unwrap());
                }
                segment => current.push(segment.into()),
            }
        }
    }
    paths
}

/// The module of this crate that defines what `path` names in `from`, through any re-export.
fn resolve(sources: &BTreeMap<Module, String>, from: &Module, path: &[String]) -> Option<Module> {
    let mut module = from.clone();
    for (index, segment) in path.iter().enumerate() {
        let child = [&module[..], std::slice::from_ref(segment)].concat();
        match segment.as_str() {
            "crate" => module.clear(),
            "super" => _ = module.pop(),
            _ if sources.contains_key(&child) => module = child,
            _ if index == 0 => return None,
            _ => {
                let imports = paths(sources.get(&module)?);
                let re_export = imports.iter().find(|import| import.last() == Some(segment));
                return re_export
                    .and_then(|import| resolve(sources, &module, import))
                    .or(Some(module));
            }
        }
    }
    Some(module)
}

fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let sources = sources();
    let of = |module: &Module, source: &str| {
        let resolved = paths(source)
            .into_iter()
            .filter_map(|path| resolve(&sources, module, &path));
        resolved.filter(|imported| imported != module).collect()
    };
    let imports: BTreeMap<Module, BTreeSet<Module>> = sources
        .iter()
        .map(|(module, source)| (module.clone(), of(module, source)))
        .collect();
    let module = |path: &str| path.split("::").map(String::from).collect::<Module>();
    assert!(
        imports[&module("engine::dispatch")].contains(&module("run::plan")),
        "re-exports are not followed"
    );
    imports
}

fn layer(module: &Module) -> usize {
    let position = LAYERS.iter().position(|layer| *layer == module[0]);
    position.ok_or(format!("add {} to LAYERS", module[0])).unwrap()
}

#[test]
fn a_module_imports_only_from_the_layers_before_it() {
    for (module, imported) in imports() {
        for imported in imported {
            assert!(layer(&imported) <= layer(&module), "{module:?} imports {imported:?}");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    // A file is on no circle if it imports none of the remaining ones, or if none of them imports it.
    let mut remaining = imports();
    while let Some((end, _)) = remaining.iter().find(|(module, imported)| {
        imported.iter().all(|other| !remaining.contains_key(other))
            || remaining.values().all(|imported| !imported.contains(*module))
    }) {
        remaining.remove(&end.clone());
    }
    assert!(remaining.is_empty(), "these form a circle: {:?}", remaining.keys());
}

#[test]
fn the_pure_layers_have_no_clock_task_channel_client_or_random_number() {
    let impure =
        Regex::new(r"\btokio\b|::now\(\)|\bInstant\b|fastrand|\bmpsc\b|\bClient\b|std::(fs|net|env)\b").unwrap();
    for (module, source) in sources() {
        if layer(&module) < layer(&vec![FIRST_IMPURE_LAYER.into()]) {
            assert_eq!(impure.find(&source).map(|found| found.as_str()), None, "in {module:?}");
        }
    }
}

#[test]
fn one_name_means_one_type() {
    let definition = Regex::new(r"(?m)^(?:pub(?:\(\w+\))? )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let mut defined_in: BTreeMap<String, Vec<Module>> = BTreeMap::new();
    for (module, source) in sources() {
        for found in definition.captures_iter(&source) {
            defined_in.entry(found[1].into()).or_default().push(module.clone());
        }
    }
    defined_in.retain(|_, modules| modules.len() > 1);
    assert!(defined_in.is_empty(), "{defined_in:?}");
}
