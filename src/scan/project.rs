//! All the modules together: what is declared where, who calls what, and where an import leads.

use foldhash::{HashMap, HashSet};

use super::files::SourceFile;
use super::form::{Class, Expr, Function, Module};
use super::libraries::Library;
use super::readers::Language;

/// A file, and a place in one of its module's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub usize, pub usize);
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassId(pub usize, pub usize);

pub struct Unit<'s> {
    pub file: &'s SourceFile,
    pub module: &'s Module<'s>,
    /// What an import must name: its folder if that is a package, and else itself.
    package: Vec<&'s str>,
    /// Each with the patterns that declare it and their values.
    pub globals: HashMap<&'s str, Vec<&'s [Expr<'s>; 2]>>,
}

#[derive(Default)]
pub struct Project<'s> {
    pub units: Vec<Unit<'s>>,
    /// A pasted fragment has no imports to go by.
    pub is_fragment: bool,
    libraries: HashSet<&'static str>,
    /// By the last part of the package.
    packages: ByName<'s, usize>,
    functions: ByName<'s, FunctionId>,
    callers: ByName<'s, FunctionId>,
    classes: ByName<'s, ClassId>,
    /// By the last name of a base.
    heirs: ByName<'s, ClassId>,
}

type ByName<'s, T> = HashMap<&'s str, Vec<T>>;

impl Unit<'_> {
    /// And does not only import it.
    pub fn declares(&self, name: &str) -> bool {
        self.globals.get(name).is_some_and(|all| !all[0][1].is_import())
    }
}

impl<'s> Project<'s> {
    pub fn new(modules: impl IntoIterator<Item = (&'s SourceFile, &'s Module<'s>)>) -> Self {
        let mut project = Self::default();
        modules.into_iter().for_each(|(file, module)| project.add(file, module));
        project
    }

    fn add(&mut self, file: &'s SourceFile, module: &'s Module<'s>) {
        let (at, package) = (self.units.len(), package_of(file));
        self.packages.entry(package.last().copied().unwrap_or_default()).or_default().push(at);
        for (place, function) in module.functions.iter().enumerate() {
            let id = FunctionId(at, place);
            if !function.is_closure {
                self.functions.entry(function.name).or_default().push(id);
            }
            for name in &function.calls {
                let callers = self.callers.entry(name).or_default();
                if callers.last() != Some(&id) {
                    callers.push(id);
                }
            }
        }
        for (place, class) in module.classes.iter().enumerate() {
            self.classes.entry(class.name).or_default().push(ClassId(at, place));
            for base in class.bases.iter().filter_map(Expr::last_name) {
                self.heirs.entry(base).or_default().push(ClassId(at, place));
            }
        }
        let mut globals = HashMap::default();
        collect_globals(&module.functions[0].body, &mut globals);
        self.units.push(Unit { file, module, package, globals });
        for library in Library::of(file.grammar.language) {
            if self.imports(at, library) {
                self.libraries.insert(library.name);
            }
        }
    }

    pub fn function(&self, FunctionId(file, at): FunctionId) -> &'s Function<'s> {
        &self.units[file].module.functions[at]
    }

    pub fn class(&self, ClassId(file, at): ClassId) -> &'s Class<'s> {
        &self.units[file].module.classes[at]
    }

    pub fn language(&self, file: usize) -> Language {
        self.units[file].file.grammar.language
    }

    pub fn imports(&self, file: usize, library: &Library) -> bool {
        let paths = &self.units[file].module.imports;
        self.is_fragment || paths.iter().any(|path| library.is_imported_by(path))
    }

    /// Whether any file imports it.
    pub fn uses(&self, library: &Library) -> bool {
        self.is_fragment || self.libraries.contains(library.name)
    }

    pub fn functions_named(&self, name: &str) -> &[FunctionId] {
        self.functions.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn callers_of(&self, name: &str) -> &[FunctionId] {
        self.callers.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn classes_named(&self, name: &str) -> &[ClassId] {
        self.classes.get(name).map_or(&[], Vec::as_slice)
    }

    /// Those with a base of its name, which may be another class of that name.
    pub fn heirs_of(&self, class: ClassId) -> &[ClassId] {
        self.heirs.get(self.class(class).name).map_or(&[], Vec::as_slice)
    }

    /// Its own, and not those that it inherits.
    pub fn methods(&self, class: ClassId, name: &str) -> Vec<FunctionId> {
        let is_own = |id: &FunctionId| {
            let function = self.function(*id);
            let is_beside = match function.class {
                Some(at) => ClassId(id.0, at) == class,
                None => self.units[id.0].package == self.units[class.0].package,
            };
            is_beside && function.owner == Some(self.class(class).name)
        };
        self.functions_named(name).iter().copied().filter(is_own).collect()
    }

    pub fn owner(&self, id: FunctionId) -> Option<ClassId> {
        let function = self.function(id);
        match function.class {
            Some(at) => Some(ClassId(id.0, at)),
            None => self.nearest_class(id.0, function.owner?),
        }
    }

    pub fn nearest_class(&self, file: usize, name: &str) -> Option<ClassId> {
        let alike = self.classes_named(name).iter().copied();
        let alike = alike.filter(|class| self.language(class.0) == self.language(file));
        alike.max_by_key(|class| self.nearness(file, class.0))
    }

    /// A Java package may be spread over folders, such as `main` and `test`.
    pub fn in_same_java_package(&self, file: usize, name: &str) -> Option<ClassId> {
        let ending = |at: usize| self.units[at].package.iter().rev().take(2);
        let class =
            (self.language(file) == Language::Java).then(|| self.nearest_class(file, name))??;
        (self.class(class).outer.is_none() && ending(class.0).eq(ending(file))).then_some(class)
    }

    /// How much of their paths two files share.
    pub fn nearness(&self, a: usize, b: usize) -> usize {
        let [a, b] = [a, b].map(|file| parts(&self.units[file].file.name));
        a.zip(b).take_while(|(a, b)| a == b).count()
    }

    /// The files whose names `file` sees without importing them, itself included.
    pub fn siblings(&self, file: usize) -> Vec<usize> {
        self.files_of(&self.units[file].package, self.language(file))
    }

    pub fn sees(&self, file: usize, other: usize) -> bool {
        let mut imports = self.units[file].module.imports.iter();
        self.units[file].package == self.units[other].package
            || imports.any(|path| self.imported(file, path).contains(&other))
    }

    fn files_of(&self, package: &[&str], language: Language) -> Vec<usize> {
        let is_in =
            |at: &usize| self.units[*at].package == package && self.language(*at) == language;
        self.ending_with(package).filter(is_in).collect()
    }

    fn ending_with(&self, path: &[&str]) -> impl Iterator<Item = usize> {
        self.packages.get(path.last().copied().unwrap_or_default()).into_iter().flatten().copied()
    }

    /// The files that an import leads to. Where imports are rooted is not known, so the end of the
    /// path decides, and then nearness.
    pub fn imported(&self, from: usize, path: &str) -> Vec<usize> {
        let language = self.language(from);
        let mut wanted = Vec::new();
        if path.starts_with('.') {
            wanted.extend(parts(&self.units[from].file.name));
            wanted.pop();
        }
        for part in parts(path) {
            if part != ".." || wanted.pop_if(|last| *last != "..").is_none() {
                wanted.push(part);
            }
        }
        if language == Language::JavaScript {
            drop_file_ending(&mut wanted);
        }
        if path.starts_with('.') {
            return self.files_of(&wanted, language);
        }
        let fit = |at: usize| {
            let own = &self.units[at].package;
            let shared = own.iter().rev().zip(wanted.iter().rev()).take_while(|(a, b)| a == b);
            let shared = shared.count();
            // Go's paths start with a host, and JavaScript's perhaps with an alias such as `@`.
            let is_enough = match language {
                Language::Python | Language::Java => shared == wanted.len().min(own.len()),
                Language::Go | Language::JavaScript => wanted.len() > 1,
            };
            (is_enough && self.language(at) == language).then(|| (shared, self.nearness(from, at)))
        };
        let best = self.ending_with(&wanted).filter_map(|at| Some((fit(at)?, at))).max();
        best.map(|(_, at)| self.siblings(at)).unwrap_or_default()
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', std::path::MAIN_SEPARATOR]).filter(|part| !matches!(*part, "" | "."))
}

fn package_of(file: &SourceFile) -> Vec<&str> {
    let mut package: Vec<_> = parts(&file.name).collect();
    match file.grammar.language {
        Language::Go | Language::Java => drop(package.pop()),
        Language::Python | Language::JavaScript => drop_file_ending(&mut package),
    }
    package
}

fn drop_file_ending(path: &mut Vec<&str>) {
    if let Some(last) = path.last_mut()
        && let Some((stem, "py" | "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx")) =
            last.rsplit_once('.')
    {
        *last = stem;
    }
    path.pop_if(|last| matches!(*last, "__init__" | "index"));
}

fn collect_globals<'s>(expr: &'s Expr<'s>, globals: &mut ByName<'s, &'s [Expr<'s>; 2]>) {
    let inner: &[Expr<'s>] = match expr {
        Expr::Declare(declaration) => {
            for name in declaration[0].bound_names() {
                globals.entry(name).or_default().push(declaration);
            }
            &[]
        }
        Expr::Sequence(parts) | Expr::Any(parts) => parts,
        Expr::If(parts) => &parts[1..],
        _ => &[],
    };
    inner.iter().for_each(|part| collect_globals(part, globals));
}
