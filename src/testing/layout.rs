//! The source tree's own rules: layers, who may name which crate, and generated pages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::assert_no_faults;

/// Crates that belong to one layer.
const OWNERS: [(&str, &str); 3] = [("redb", "store"), ("ratatui", "tui"), ("clap", "cli")];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Of a module, whether it is a folder or one file.
fn sources(folder: &Path) -> Vec<PathBuf> {
    if !folder.is_dir() {
        return vec![folder.with_extension("rs")];
    }
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

/// Without comments and without the test module at its end, which may reach anywhere.
fn code(path: &Path) -> String {
    let text = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let shipped = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = shipped.lines().filter(|line| !line.trim_start().starts_with("//"));
    lines.collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// The first name of each path after `root`, those inside braces included.
fn used<'a>(code: &'a str, root: &str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for rest in code.split(root).skip(1) {
        let group = rest.strip_prefix('{').and_then(|rest| rest.split(';').next());
        let paths = group.map_or(vec![rest], |group| group.split(',').collect());
        names.extend(paths.into_iter().filter_map(|path| words(path.trim_start()).next()));
    }
    names
}

#[test]
fn each_layer_uses_only_those_before_it() {
    assert_eq!(used("use crate::{a, b::C};\ncrate::d::e()", "crate::"), ["a", "b", "d"]);
    let lib = code(&root().join("src/lib.rs"));
    let declared = lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    let layers: Vec<_> = declared.filter(|name| *name != "testing").collect();
    assert!(OWNERS.iter().all(|(_, owner)| layers.contains(owner)), "{layers:?}");

    let mut faults = Vec::new();
    for (at, layer) in layers.iter().enumerate() {
        let is_test = |path: &PathBuf| path.iter().any(|it| it == "tests" || it == "tests.rs");
        for path in sources(&root().join("src").join(layer)) {
            let (code, path) = (code(&path), path.strip_prefix(root()).unwrap().to_owned());
            let above =
                used(&code, "crate::").into_iter().filter(|it| layers[at + 1..].contains(it));
            let foreign = OWNERS.iter().filter(|(_, owner)| owner != layer).map(|(name, _)| *name);
            let foreign = foreign.filter(|name| code.contains(&format!("{name}::")));
            let broken = above.chain(foreign).filter(|_| !is_test(&path));
            faults.extend(broken.map(|name| format!("{} uses {name}", path.display())));
        }
    }
    assert_no_faults(faults);
}

/// The modules that lie on a circle of imports, or lead to one.
fn in_circles(mut imports: BTreeMap<String, Vec<String>>) -> Vec<String> {
    let is_leaf = |all: &BTreeMap<_, Vec<_>>, name: &String| {
        all[name].iter().all(|it| it == name || !all.contains_key(it))
    };
    while let Some(leaf) = imports.keys().find(|name| is_leaf(&imports, name)).cloned() {
        imports.remove(&leaf);
    }
    imports.into_keys().collect()
}

#[test]
fn the_front_ends_modules_import_each_other_in_no_circle() {
    let pair =
        [("a", "b"), ("b", "a"), ("c", "d")].map(|(from, to)| (from.into(), vec![to.into()]));
    assert_eq!(in_circles(pair.into()), ["a", "b"]);
    for layer in ["tui", "cli"] {
        let (folder, mut imports) = (root().join("src").join(layer), BTreeMap::<_, Vec<_>>::new());
        for path in sources(&folder) {
            let own = path.strip_prefix(&folder).unwrap().iter().next().unwrap().to_str().unwrap();
            let code = code(&path);
            let siblings =
                used(&code, "super::").into_iter().chain(used(&code, &format!("crate::{layer}::")));
            imports.entry(own.replace(".rs", "")).or_default().extend(siblings.map(str::to_owned));
        }
        assert!(imports.len() > 10);
        assert_eq!(in_circles(imports), [""; 0], "in {layer}");
    }
}

#[test]
fn the_rules_page_is_the_catalogue() {
    let page = std::fs::read_to_string(root().join("docs/rules.md")).unwrap();
    let is_current = page.lines().eq(crate::present::rules::markdown().lines());
    assert!(is_current, "run `cargo run -- rules --markdown > docs/rules.md`");
}
