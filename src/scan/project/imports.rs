//! Works out which files an import leads to, and which names a file sees without one.
//!
//! Where imports are rooted is not known, since no build file or search path is read. So an import
//! is matched by the end of its path. Given these files,
//!
//! ```text
//! shop/store/models.py    blog/store/models.py    blog/models.py
//! ```
//!
//! `import store.models` fits the first two. From `shop/views.py` it leads to the first, which
//! shares more of its path with the importer.

use foldhash::HashMap;

use super::{ClassId, FileId, Project, listed_under};
use crate::scan::files::SourceFile;
use crate::scan::readers::SourceLanguage;

/// How well a file fits an import. Fits are compared field by field, and the greatest wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ImportFit {
    /// How many parts at the end of the import's path are those of the file's package.
    matching_parts: usize,
    nearness: usize,
    file: FileId,
}

impl Project<'_> {
    /// The files that an import leads to. A package of Go or Java may have many.
    pub fn resolve_import(&self, importer: FileId, path: &str) -> Vec<FileId> {
        let wanted = self.wanted_package(importer, path);
        if path.starts_with('.') {
            return self.files_of_package(&wanted, self.language(importer));
        }

        let best_of = |candidates: &[FileId]| {
            candidates.iter().filter_map(|file| self.import_fit(importer, &wanted, *file)).max()
        };
        // A file that shares two parts with the path fits better than any that shares one.
        let best = best_of(self.files_ending_like(&wanted));
        match best.or_else(|| best_of(self.files_with_last_part(&wanted))) {
            Some(best) => self.package_files(best.file),
            None => Vec::new(),
        }
    }

    /// Splits an import's path into parts. A relative path is joined to the importer's folder.
    fn wanted_package<'a>(&'a self, importer: FileId, path: &'a str) -> Vec<&'a str> {
        let mut wanted = Vec::new();
        if path.starts_with('.') {
            wanted.extend(path_parts(&self.source(importer).name));
            wanted.pop();
        }
        for part in path_parts(path) {
            let has_folder_to_leave = wanted.last().is_some_and(|last| *last != "..");
            if part == ".." && has_folder_to_leave {
                wanted.pop();
            } else {
                wanted.push(part);
            }
        }
        if self.language(importer) == SourceLanguage::JavaScript {
            trim_to_module(&mut wanted);
        }
        wanted
    }

    fn import_fit(&self, importer: FileId, wanted: &[&str], file: FileId) -> Option<ImportFit> {
        let language = self.language(importer);
        let package = &self.files[file].package;
        let from_the_end = package.iter().rev().zip(wanted.iter().rev());
        let matching_parts = from_the_end.take_while(|(a, b)| a == b).count();

        let is_enough = match language {
            SourceLanguage::Python | SourceLanguage::Java => {
                matching_parts == wanted.len().min(package.len())
            }
            // Go's paths start with a host, and JavaScript's perhaps with an alias such as `@`, so
            // not all parts can match. A path of one part names a standard or installed package.
            SourceLanguage::Go | SourceLanguage::JavaScript => wanted.len() > 1,
        };
        // In `models.py`, the path `toolkit.models` leads to an installed package and not to itself.
        let is_importer = language == SourceLanguage::Python && file == importer;
        if !is_enough || is_importer || self.language(file) != language {
            return None;
        }
        Some(ImportFit { matching_parts, nearness: self.nearness(importer, file), file })
    }

    /// The files whose names `file` sees without importing them, itself included.
    pub fn package_files(&self, file: FileId) -> Vec<FileId> {
        self.files_of_package(&self.files[file].package, self.language(file))
    }

    /// Whether `file` imports `other`, or is in the same package.
    pub fn can_see(&self, file: FileId, other: FileId) -> bool {
        if self.files[file].package == self.files[other].package {
            return true;
        }
        let imports = &self.files[file].module.imports;
        imports.iter().any(|path| self.resolve_import(file, path).contains(&other))
    }

    /// Whether `file` imports `other`, or a name from it.
    pub fn imports_from(&self, file: FileId, other: FileId) -> bool {
        // Python's `from a import b` is listed as `a/b`.
        let mut modules =
            self.files[file].module.imports.iter().filter_map(|path| path.rsplit_once('/'));
        self.can_see(file, other)
            || modules.any(|(module, _)| self.resolve_import(file, module).contains(&other))
    }

    /// Of the classes with this name in the file's language, the one whose file is nearest to it.
    pub fn nearest_class(&self, file: FileId, name: &str) -> Option<ClassId> {
        let namesakes = self.classes_named(name).iter().copied();
        namesakes
            .filter(|class| self.language(class.file) == self.language(file))
            .max_by_key(|class| self.nearness(file, class.file))
    }

    /// Finds a top-level class in a Java file's own package. That package may be spread over trees
    /// such as `main` and `test`, so only the last two folders have to match.
    pub fn class_in_java_package(&self, file: FileId, name: &str) -> Option<ClassId> {
        if self.language(file) != SourceLanguage::Java {
            return None;
        }
        let class = self.nearest_class(file, name)?;
        let is_top_level = self.class(class).enclosing_class.is_none();
        let is_in_package = self.last_two_folders(class.file) == self.last_two_folders(file);
        if is_top_level && is_in_package { Some(class) } else { None }
    }

    fn last_two_folders(&self, file: FileId) -> &[&str] {
        let package = &self.files[file].package;
        &package[package.len().saturating_sub(2)..]
    }

    /// How many parts the paths of two files share at their start.
    fn nearness(&self, file: FileId, other: FileId) -> usize {
        let own_parts = path_parts(&self.source(file).name);
        let other_parts = path_parts(&self.source(other).name);
        own_parts.zip(other_parts).take_while(|(a, b)| a == b).count()
    }

    fn files_of_package(&self, package: &[&str], language: SourceLanguage) -> Vec<FileId> {
        let candidates = self.files_ending_like(package).iter().copied();
        candidates
            .filter(|file| self.files[*file].package == package && self.language(*file) == language)
            .collect()
    }

    /// The files whose package ends in the same two parts, or in the same one if it has only one.
    fn files_ending_like<'a>(&'a self, package: &[&'a str]) -> &'a [FileId] {
        // This shortens the lifetime of the keys, so that the parts of any path can be looked up.
        let listed: &HashMap<[&str; 2], Vec<FileId>> = &self.files_by_last_two;
        match package.last_chunk() {
            Some(last_two) => listed.get(last_two).map_or(&[], Vec::as_slice),
            None => self.files_with_last_part(package),
        }
    }

    fn files_with_last_part(&self, package: &[&str]) -> &[FileId] {
        listed_under(&self.files_by_last_part, package.last().copied().unwrap_or_default())
    }
}

/// The parts of the path by which a file is imported.
pub(super) fn package_of(file: &SourceFile) -> Vec<&str> {
    let mut package: Vec<&str> = path_parts(&file.name).collect();
    match file.grammar.language {
        SourceLanguage::Go | SourceLanguage::Java => {
            package.pop();
        }
        SourceLanguage::Python | SourceLanguage::JavaScript => trim_to_module(&mut package),
    }
    package
}

fn path_parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', std::path::MAIN_SEPARATOR]).filter(|part| !matches!(*part, "" | "."))
}

/// Turns a file's path into its module's: `a/b.py`, `a/b/__init__.py` and `a/b/index.js` are `a/b`.
fn trim_to_module(path: &mut Vec<&str>) {
    if let Some(last) = path.last_mut()
        && let Some((stem, extension)) = last.rsplit_once('.')
        && matches!(extension, "py" | "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx")
    {
        *last = stem;
    }
    path.pop_if(|last| matches!(*last, "__init__" | "index"));
}
