//! Java's declarations as tree-sitter gives them.
//!
//! Spring makes its queries out of type arguments, return types and annotations on methods, which
//! the common syntax tree does not keep. A file is parsed only when something is looked for in it.

use std::cell::OnceCell;
use std::path::Path;

use foldhash::HashMap;
use tree_sitter::Tree;

use crate::scan::files::SourceFile;
use crate::scan::readers::SourceLanguage;
use crate::scan::readers::nodes::SourceNode;
use crate::scan::symbolic::CallLocation;

const TYPE_DECLARATIONS: [&str; 4] =
    ["class_declaration", "interface_declaration", "record_declaration", "enum_declaration"];
const VARIABLE_DECLARATIONS: [&str; 3] =
    ["local_variable_declaration", "field_declaration", "constant_declaration"];
/// Working out one value may visit this many expressions.
const MAX_STEPS: u32 = 200;

/// An application's files of Java, without its tests.
pub struct JavaFiles<'s> {
    files: Vec<(&'s SourceFile, OnceCell<Option<Tree>>)>,
    /// The positions of the files, by the class that each is named for.
    by_class: HashMap<&'s str, Vec<usize>>,
}

/// Marks a node as one of Java.
#[derive(Clone, Copy)]
pub struct InJava;
pub type JavaNode<'a> = SourceNode<'a, InJava>;

/// The declaration of a field, a local variable or a parameter.
pub struct JavaVariable<'a> {
    /// This has its type and its annotations.
    pub declaration: JavaNode<'a>,
    pub name: &'a str,
    value: Option<JavaNode<'a>>,
}

/// Limits the work on one value, since constants may be made of each other without end.
pub struct StepBudget(u32);

impl Default for StepBudget {
    fn default() -> Self {
        Self(MAX_STEPS)
    }
}

impl StepBudget {
    /// Returns `None` once there is no step left.
    pub fn spend(&mut self) -> Option<()> {
        self.0 = self.0.checked_sub(1)?;
        Some(())
    }
}

impl<'s> JavaFiles<'s> {
    pub fn among(sources: &'s [SourceFile]) -> Self {
        let mut java = Self { files: Vec::new(), by_class: HashMap::default() };
        for source in sources {
            if source.grammar.language == SourceLanguage::Java && !source.is_test {
                let class = Path::new(&source.name).file_stem().and_then(|stem| stem.to_str());
                java.by_class.entry(class.unwrap_or_default()).or_default().push(java.files.len());
                java.files.push((source, OnceCell::new()));
            }
        }
        java
    }

    pub fn any_has(&self, is_wanted: fn(&str) -> bool) -> bool {
        self.files.iter().any(|(file, _)| is_wanted(&file.text))
    }

    /// The root of each file whose text passes the test.
    pub fn roots_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<JavaNode<'_>> {
        let wanted = (0..self.files.len()).filter(|it| is_wanted(&self.files[*it].0.text));
        wanted.filter_map(|position| self.root(position)).collect()
    }

    fn root(&self, position: usize) -> Option<JavaNode<'_>> {
        let (file, tree) = &self.files[position];
        let tree = tree.get_or_init(|| file.grammar.parse(&file.text)).as_ref()?;
        Some(JavaNode::new(tree.root_node(), &file.name, &file.text))
    }

    /// The application's class that a name means where `user` is written. The name may have its
    /// package before it.
    pub fn class<'a>(&'a self, name: &str, user: JavaNode<'a>) -> Option<JavaNode<'a>> {
        let simple = last_part(name);
        let root = user.ancestors().last().unwrap_or(user);
        if let Some(own) = root.type_named(simple) {
            return Some(own);
        }

        let imports = root.children_of_kind("import_declaration");
        let mut imported = imports.iter().filter_map(|it| it.children().last().map(|it| it.text()));
        let full_name = imported.find(|path| last_part(path) == simple).unwrap_or(name);
        let stated_package = full_name.rsplit_once('.').map(|(package, _)| package);

        let positions = self.by_class.get(simple)?;
        let mut roots: Vec<_> = positions.iter().filter_map(|it| self.root(*it)).collect();
        // One class of the name needs no choosing, since it may have come by an import of `*`.
        if stated_package.is_some() || roots.len() > 1 {
            let package = stated_package.unwrap_or(root.package());
            roots.retain(|candidate| candidate.package() == package);
        }
        roots.first()?.type_named(simple)
    }

    /// The expression that a name or a constant stands for, if it is given a value only once.
    pub fn value_of<'a>(&'a self, reference: JavaNode<'a>) -> Option<JavaNode<'a>> {
        let variable = match reference.field("object") {
            Some(owner) if owner.text() != "this" => {
                let name = reference.field("field")?.text();
                let class = self.class(owner.text(), reference)?;
                class.fields().into_iter().find(|field| field.name == name)?
            }
            _ => reference.variable()?,
        };
        let scope = variable.declaration.parent()?;
        let mut assignments = scope.descendants_of_kind("assignment_expression").into_iter();
        let is_changed = assignments.any(|it| last_part(it.field_text("left")) == variable.name);
        if is_changed { None } else { variable.value }
    }

    /// The text of a string that is made of literals and constants.
    pub fn string<'a>(&'a self, value: JavaNode<'a>, budget: &mut StepBudget) -> Option<String> {
        budget.spend()?;
        match value.kind() {
            "string_literal" => value.children().into_iter().map(string_piece).collect(),
            "parenthesized_expression" => self.string(*value.children().first()?, budget),
            "binary_expression" if value.field_text("operator") == "+" => {
                let left = self.string(value.field("left")?, budget)?;
                Some(left + &self.string(value.field("right")?, budget)?)
            }
            "identifier" | "field_access" => self.string(self.value_of(value)?, budget),
            _ => None,
        }
    }
}

fn string_piece(piece: JavaNode<'_>) -> Option<&str> {
    if piece.kind() != "escape_sequence" {
        return Some(piece.text());
    }
    match piece.text() {
        "\\n" => Some("\n"),
        "\\t" => Some("\t"),
        "\\r" => Some("\r"),
        "\\s" => Some(" "),
        // In a text block, this joins two lines.
        "\\\n" | "\\\r\n" => Some(""),
        escape @ ("\\\"" | "\\'" | "\\\\") => Some(&escape[1..]),
        _ => None,
    }
}

/// Returns `c` for `a.b.c`.
pub fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

impl<'a> JavaNode<'a> {
    /// Where a method or a call has its name, and the line that it starts on.
    pub fn location(self) -> CallLocation {
        let name = self.field("name").unwrap_or(self);
        let column = name.node.start_position().column as u32;
        // A location's file is only for the interpreter, which does not see these.
        CallLocation { file: 0, line: name.line(), column, first_line: self.line() }
    }

    pub fn name(self) -> &'a str {
        self.field_text("name")
    }

    fn package(self) -> &'a str {
        let declaration = self.children_of_kind("package_declaration").pop();
        declaration.and_then(|it| it.children().pop()).map_or("", Self::text)
    }

    /// The class of this name in a file, which may be inside another.
    fn type_named(self, name: &str) -> Option<Self> {
        let mut pending = self.children();
        while let Some(next) = pending.pop() {
            if TYPE_DECLARATIONS.contains(&next.kind()) {
                if next.name() == name {
                    return Some(next);
                }
                pending.extend(next.list("body"));
            }
        }
        None
    }

    pub fn enclosing_type(self) -> Option<Self> {
        self.ancestors().find(|outer| TYPE_DECLARATIONS.contains(&outer.kind()))
    }

    /// For the type `a.List<Book>`, this is `a.List`.
    pub fn raw_type(self) -> &'a str {
        self.text().split(['<', '[']).next().unwrap_or_default().trim()
    }

    pub fn type_arguments(self) -> Vec<Self> {
        self.children_of_kind("type_arguments").into_iter().flat_map(Self::children).collect()
    }

    /// The name of a variable's type, or of a method's result, without its package.
    pub fn type_name(self) -> &'a str {
        self.field("type").map_or("", |declared| last_part(declared.raw_type()))
    }

    /// The types that a class or an interface extends.
    pub fn supertypes(self) -> Vec<Self> {
        let mut types = self.list("superclass");
        for clause in self.children_of_kind("extends_interfaces") {
            types.extend(clause.children().into_iter().flat_map(Self::children));
        }
        types
    }

    /// The position of a name among a class's type parameters.
    pub fn type_parameter_position(self, name: &str) -> Option<usize> {
        let parameters = self.list("type_parameters");
        parameters.iter().position(|it| it.children().first().is_some_and(|it| it.text() == name))
    }

    /// The methods of an interface that have no body.
    pub fn abstract_methods(self) -> Vec<Self> {
        let mut methods = self.list("body");
        methods.retain(|it| it.kind() == "method_declaration" && it.field("body").is_none());
        methods
    }

    pub fn annotation(self, name: &str) -> Option<Self> {
        let modifiers = self.children_of_kind("modifiers").into_iter().flat_map(Self::children);
        modifiers.into_iter().find(|annotation| last_part(annotation.name()) == name)
    }

    /// An annotation's argument. One that is written without a name is named `value`.
    pub fn argument(self, name: &str) -> Option<Self> {
        for argument in self.list("arguments") {
            match argument.field("key") {
                Some(key) if key.text() == name => return argument.field("value"),
                None if name == "value" => return Some(argument),
                _ => {}
            }
        }
        None
    }

    /// A class's fields, or a record's components.
    pub fn fields(self) -> Vec<JavaVariable<'a>> {
        let mut fields = self.own_variables();
        fields.extend(self.field("body").map(Self::own_variables).unwrap_or_default());
        fields
    }

    /// The variables that are declared directly in this node, or as its parameters.
    fn own_variables(self) -> Vec<JavaVariable<'a>> {
        let mut variables = Vec::new();
        for declaration in self.list("parameters") {
            // A lambda's parameter may be a bare name.
            let name = declaration.field("name").unwrap_or(declaration).text();
            variables.push(JavaVariable { declaration, name, value: None });
        }
        for declaration in self.children() {
            if !VARIABLE_DECLARATIONS.contains(&declaration.kind()) {
                continue;
            }
            for declarator in declaration.children_of_kind("variable_declarator") {
                let value = declarator.field("value");
                variables.push(JavaVariable { declaration, name: declarator.name(), value });
            }
        }
        variables
    }

    /// The variable that `name` or `this.name` refers to, if it is declared in the same file.
    pub fn variable(self) -> Option<JavaVariable<'a>> {
        let (name, variables): (_, Vec<_>) = match self.kind() {
            "identifier" => (self.text(), self.ancestors().flat_map(Self::own_variables).collect()),
            "field_access" if self.field_text("object") == "this" => {
                (self.field_text("field"), self.enclosing_type()?.fields())
            }
            _ => return None,
        };
        variables.into_iter().find(|variable| variable.name == name)
    }
}
