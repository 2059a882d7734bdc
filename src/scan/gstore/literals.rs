//! Reads the objects and lists that gstore-node takes, where the source writes them out.

use crate::scan::readers::nodes::SourceNode;

/// A constant may stand for another this many times over.
const MAX_ALIASES: usize = 4;
const VARIABLE_DECLARATIONS: [&str; 2] = ["lexical_declaration", "variable_declaration"];

/// Marks a node as one of JavaScript or TypeScript.
#[derive(Clone, Copy)]
pub struct InScript;
pub type ScriptNode<'t> = SourceNode<'t, InScript>;

/// The options of `Model.list`. Each is `None` if it is not given.
#[derive(Clone, Debug, Default)]
pub struct ListOptions {
    /// The property and the operator of each filter.
    pub filters: Option<Vec<(String, String)>>,
    /// Each property, and whether it descends.
    pub order: Option<Vec<(String, bool)>>,
    pub select: Option<Vec<String>>,
    pub has_ancestor: Option<bool>,
    /// Whether there may be more than these, because some part is worked out at run time.
    pub is_in_doubt: bool,
}

impl<'t> ScriptNode<'t> {
    pub fn arguments(self) -> Vec<Self> {
        self.list("arguments")
    }

    /// For the call `a.b(c)`, this is `a` and `b`.
    pub fn as_method_call(self) -> Option<(Self, &'t str)> {
        let callee = self.field("function")?;
        Some((callee.field("object")?, callee.field("property")?.text()))
    }

    /// The declarator of the variable that this name refers to, and the block that has it.
    pub fn declarator(self) -> Option<(Self, Self)> {
        for scope in self.ancestors() {
            let parameters = scope.field("parameters").or(scope.field("parameter"));
            if parameters
                .is_some_and(|it| it.text().split(is_outside_name).any(|it| it == self.text()))
            {
                return None;
            }
            for statement in scope.children() {
                let declaration = statement.field("declaration").unwrap_or(statement);
                if !VARIABLE_DECLARATIONS.contains(&declaration.kind()) {
                    continue;
                }
                let is_own =
                    |it: &Self| it.field("name").is_some_and(|it| it.text() == self.text());
                if let Some(declarator) = declaration.children().into_iter().find(is_own) {
                    return Some((declarator, scope));
                }
            }
        }
        None
    }

    /// The expression that this stands for. A variable is followed only if nothing can change it.
    pub fn resolved(self) -> Self {
        let mut value = self;
        for _ in 0..MAX_ALIASES {
            let inner = match value.kind() {
                "parenthesized_expression" | "as_expression" | "satisfies_expression" => {
                    value.children().first().copied()
                }
                "identifier" | "shorthand_property_identifier" => value.constant_value(),
                _ => None,
            };
            let Some(inner) = inner else { break };
            value = inner;
        }
        value
    }

    fn constant_value(self) -> Option<Self> {
        let (declarator, scope) = self.declarator()?;
        let value = declarator.field("value")?;
        // A list or an object can be changed by whatever gets hold of it, and a string cannot.
        let is_mutable = value.kind() != "string";
        for other in scope.descendants_of_kind("identifier") {
            if other.text() != self.text() || other.node == self.node {
                continue;
            }
            let user = other.parent()?;
            let is_assigned = user.field("left").is_some_and(|left| left.node == other.node)
                && user.kind().ends_with("assignment_expression");
            let is_declared = user.node == declarator.node;
            if is_assigned || (is_mutable && !is_declared && !user.is_arguments_of_list()) {
                return None;
            }
        }
        Some(value)
    }

    fn is_arguments_of_list(self) -> bool {
        let call = self.parent().and_then(Self::as_method_call);
        self.kind() == "arguments" && call.is_some_and(|(_, method)| method == "list")
    }

    /// The text of a string that has no escapes and no substitutions.
    pub fn string(self) -> Option<String> {
        let value = self.resolved();
        match value.children()[..] {
            [only] if only.kind() == "string_fragment" => Some(only.text().to_owned()),
            _ => None,
        }
    }

    pub fn is_null(self) -> bool {
        matches!(self.kind(), "null" | "undefined")
    }

    /// An object's keys and values. `None` if it may have others.
    pub fn entries(self) -> Option<Vec<(String, Self)>> {
        let object = self.resolved();
        if object.kind() != "object" {
            return None;
        }
        object.children().into_iter().map(Self::entry).collect()
    }

    fn entry(self) -> Option<(String, Self)> {
        if self.kind() == "shorthand_property_identifier" {
            return Some((self.text().to_owned(), self));
        }
        let key = self.field("key")?;
        let name = match key.kind() {
            "property_identifier" => key.text().to_owned(),
            "computed_property_name" => key.children().first()?.string()?,
            _ => key.string()?,
        };
        Some((name, self.field("value")?))
    }

    /// The value of a key, in an object that is written out.
    pub fn entry_named(self, key: &str) -> Option<Self> {
        Some(self.entries()?.into_iter().rfind(|(name, _)| name == key)?.1)
    }

    /// The elements of a list. Anything else stands for a list of itself alone.
    fn one_or_many(self) -> Vec<Self> {
        let value = self.resolved();
        if value.kind() == "array" { value.children() } else { vec![value] }
    }
}

fn is_outside_name(character: char) -> bool {
    !character.is_alphanumeric() && character != '_' && character != '$'
}

impl ListOptions {
    pub fn in_doubt() -> Self {
        Self { is_in_doubt: true, ..Self::default() }
    }

    pub fn read(options: ScriptNode<'_>) -> Self {
        let Some(entries) = options.entries() else { return Self::in_doubt() };
        let mut read = Self::default();
        for (key, value) in entries {
            match key.as_str() {
                "filters" => read.filters = Some(read.known(filters_in(value))),
                "order" => read.order = Some(read.known(each_of(value, sort_in))),
                "select" => read.select = Some(read.known(each_of(value, ScriptNode::string))),
                "ancestors" => read.has_ancestor = Some(!value.is_null()),
                _ => {}
            }
        }
        read
    }

    /// A list that could not be read counts as empty, and leaves a doubt.
    fn known<T>(&mut self, list: Option<Vec<T>>) -> Vec<T> {
        self.is_in_doubt |= list.is_none();
        list.unwrap_or_default()
    }

    /// These options on top of a schema's own. Each that is given replaces the schema's whole.
    pub fn over(&self, defaults: &Self) -> Self {
        Self {
            filters: self.filters.clone().or(defaults.filters.clone()),
            order: self.order.clone().or(defaults.order.clone()),
            select: self.select.clone().or(defaults.select.clone()),
            has_ancestor: self.has_ancestor.or(defaults.has_ancestor),
            is_in_doubt: self.is_in_doubt || defaults.is_in_doubt,
        }
    }
}

fn each_of<'t, T>(value: ScriptNode<'t>, read: fn(ScriptNode<'t>) -> Option<T>) -> Option<Vec<T>> {
    if value.is_null() {
        return Some(Vec::new());
    }
    value.one_or_many().into_iter().map(read).collect()
}

/// Reads a list of filters, or the list that is a single filter.
fn filters_in(value: ScriptNode<'_>) -> Option<Vec<(String, String)>> {
    if value.one_or_many().first().is_some_and(|first| first.string().is_some()) {
        return Some(vec![filter_in(value)?]);
    }
    each_of(value, filter_in)
}

/// Reads `['a', 1]`, `['a', '>', 1]` or `new PropertyFilter('a', '>', 1)`.
fn filter_in(filter: ScriptNode<'_>) -> Option<(String, String)> {
    let filter = filter.resolved();
    let parts = match filter.kind() {
        "array" => filter.children(),
        "new_expression" => filter.arguments(),
        _ => return None,
    };
    match parts[..] {
        [property, _] => Some((property.string()?, "=".to_owned())),
        [property, operator, _] => Some((property.string()?, operator.string()?)),
        _ => None,
    }
}

/// Reads `{ property: 'a', descending: true }`.
fn sort_in(sort: ScriptNode<'_>) -> Option<(String, bool)> {
    let descends = match sort.entry_named("descending").map(ScriptNode::kind) {
        Some("true") => true,
        Some("false") | None => false,
        Some(_) => return None,
    };
    Some((sort.entry_named("property")?.string()?, descends))
}
