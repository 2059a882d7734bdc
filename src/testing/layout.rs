//! The source tree's own rules: layers, who may name which crate, names, and generated pages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::assert_no_faults;

/// Each of these crates belongs to one layer.
const OWNERS: [(&str, &str); 3] = [("redb", "store"), ("ratatui", "tui"), ("clap", "cli")];

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The source files of a module, whether it is a folder or one file.
fn sources(module: &Path) -> Vec<PathBuf> {
    if !module.is_dir() {
        return vec![module.with_extension("rs")];
    }
    let mut files = Vec::new();
    for entry in module.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(sources(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// The same without the files of tests, which may reach anywhere.
fn shipped_sources(module: &Path) -> Vec<PathBuf> {
    let mut files = sources(module);
    files.retain(|file| {
        let mut parts = file.strip_prefix(src()).unwrap().iter();
        !parts.any(|part| part == "tests" || part == "tests.rs" || part == "testing")
    });
    files
}

/// A file's text, without its comments and without the test module at its end.
fn code(path: &Path) -> String {
    let text = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let shipped = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = shipped.lines().filter(|line| !line.trim_start().starts_with("//"));
    lines.collect::<Vec<_>>().join("\n")
}

fn first_word(text: &str) -> &str {
    let mut words = text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_');
    words.next().unwrap_or_default()
}

/// The first name of each path that follows `root`, those inside braces included.
fn used<'a>(code: &'a str, root: &str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for rest in code.split(root).skip(1) {
        match rest.strip_prefix('{') {
            Some(group) => {
                let statement = group.split(';').next().unwrap();
                names.extend(statement.split(',').map(first_word));
            }
            None => names.push(first_word(rest)),
        }
    }
    names
}

/// The layers, in the order in which `lib.rs` declares them.
fn layers() -> Vec<String> {
    let lib = code(&src().join("lib.rs"));
    let declared = lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    declared.filter(|name| *name != "testing").map(str::to_owned).collect()
}

#[test]
fn each_layer_uses_only_those_before_it() {
    assert_eq!(used("use crate::{a, b::C};\ncrate::d::e()", "crate::"), ["a", "b", "d"]);
    let layers = layers();
    assert!(OWNERS.iter().all(|(_, owner)| layers.contains(&owner.to_string())), "{layers:?}");

    let mut faults = Vec::new();
    for (position, layer) in layers.iter().enumerate() {
        let later_layers = &layers[position + 1..];
        for path in shipped_sources(&src().join(layer)) {
            let code = code(&path);
            for name in used(&code, "crate::") {
                if later_layers.iter().any(|later| later == name) {
                    faults.push(format!("{} uses {name}", path.display()));
                }
            }
            for (dependency, owner) in OWNERS {
                if owner != layer && code.contains(&format!("{dependency}::")) {
                    faults.push(format!("{} uses {dependency}", path.display()));
                }
            }
        }
    }
    assert_no_faults(faults);
}

/// The modules that lie on a circle of imports, or lead to one.
fn in_circles(mut imports: BTreeMap<String, Vec<String>>) -> Vec<String> {
    // A module that imports no other is on no circle. Taking it away may leave more like it.
    loop {
        let leaf = imports.iter().find(|(module, imported)| {
            imported.iter().all(|other| other == *module || !imports.contains_key(other))
        });
        let Some((leaf, _)) = leaf else { return imports.into_keys().collect() };
        imports.remove(&leaf.clone());
    }
}

/// What each module directly inside a layer imports from that layer.
fn imports_within(layer: &str) -> BTreeMap<String, Vec<String>> {
    let folder = src().join(layer);
    let mut imports = BTreeMap::<String, Vec<String>>::new();
    for path in shipped_sources(&folder) {
        let first_part = path.strip_prefix(&folder).unwrap().iter().next().unwrap();
        let module = first_part.to_string_lossy().replace(".rs", "");

        let code = code(&path);
        let mut siblings = used(&code, "super::");
        siblings.extend(used(&code, &format!("crate::{layer}::")));
        imports.entry(module).or_default().extend(siblings.into_iter().map(str::to_owned));
    }
    imports
}

#[test]
fn the_front_ends_modules_import_each_other_in_no_circle() {
    let edges = [("a", "b"), ("b", "a"), ("c", "d")];
    let example = edges.map(|(from, to)| (from.to_owned(), vec![to.to_owned()]));
    assert_eq!(in_circles(example.into()), ["a", "b"]);

    for layer in ["tui", "cli"] {
        let imports = imports_within(layer);
        assert!(imports.len() > 10);
        assert_eq!(in_circles(imports), [""; 0], "in {layer}");
    }
}

/// The name of the struct, enum or trait that a line declares.
fn declared_type(line: &str) -> Option<&str> {
    let mut words = line.split_whitespace().skip_while(|word| word.starts_with("pub"));
    let keyword = words.next()?;
    let name = first_word(words.next()?);
    if ["struct", "enum", "trait"].contains(&keyword) { Some(name) } else { None }
}

#[test]
fn no_two_types_have_the_same_name() {
    assert_eq!(declared_type("pub(crate) struct Pair<A>(A, A);"), Some("Pair"));

    let mut places = BTreeMap::<String, Vec<PathBuf>>::new();
    for path in shipped_sources(&src()) {
        for name in code(&path).lines().filter_map(declared_type) {
            places.entry(name.to_owned()).or_default().push(path.clone());
        }
    }
    assert!(places.contains_key("Audit"));

    places.retain(|_, files| files.len() > 1);
    assert_no_faults(
        places.iter().map(|(name, files)| format!("{name} is in {files:?}")).collect(),
    );
}

#[test]
fn the_rules_page_is_the_catalogue() {
    let page = std::fs::read_to_string(src().join("../docs/rules.md")).unwrap();
    let is_current = page.lines().eq(crate::present::rules::markdown().lines());
    assert!(is_current, "run `cargo run -- rules --markdown > docs/rules.md`");
}
