//! What Spring Data Datastore stores for a class: its kind, and the name of each property.

use super::java::{JavaFiles, JavaNode, JavaVariable, StepBudget, last_part};
use crate::model::{KEY, Value};
use crate::query::{Cmp, DeclaredKinds, DeclaredProperty, Filter, Query, Unindexed};
use crate::scan::Doubt;
use crate::scan::decode::UNKNOWN_KIND;
use crate::scan::property_types::of_written_type;

/// Superclasses, and the properties inside embedded ones, are followed this many levels.
pub const MAX_LEVELS: usize = 8;

#[derive(Clone)]
pub struct SpringEntity<'a> {
    java: &'a JavaFiles<'a>,
    pub name: &'a str,
    /// Its class and then each superclass, as far as those are in the source.
    classes: Vec<JavaNode<'a>>,
}

impl<'a> SpringEntity<'a> {
    /// `name` is the class as it is written at `user`.
    pub fn named(java: &'a JavaFiles<'a>, name: &'a str, user: JavaNode<'a>) -> Self {
        let classes = std::iter::successors(java.class(name, user), |class| {
            java.class(class.supertypes().first()?.raw_type(), *class)
        });
        Self { java, name: last_part(name), classes: classes.take(MAX_LEVELS).collect() }
    }

    /// Whether its class is written for Datastore, and not for another of Spring's stores.
    pub fn is_for_datastore(&self) -> bool {
        self.classes.iter().any(|class| super::is_imported_in(class.file_text))
    }

    pub fn is_or_extends(&self, name: &str) -> bool {
        self.name == name || self.classes.iter().any(|class| class.name() == name)
    }

    /// The query for all of its entities, and the reason to doubt its names if there is one.
    pub fn all(&self) -> (Query, Option<Doubt>) {
        if self.classes.is_empty() {
            return (
                Query::of_kind(&uncapitalised(self.name)),
                Some(Doubt::Model(self.name.into())),
            );
        }
        let Some(kind) = self.kind() else {
            return (Query::of_kind(UNKNOWN_KIND), Some(Doubt::Kind));
        };
        let mut query = Query::of_kind(&kind);
        if let Some(field) = self.class_text("DiscriminatorField", "field")
            && let Some(value) = self.class_text("DiscriminatorValue", "value")
        {
            query.filter = Filter::compare(&field, Cmp::Eq, Value::text(&value));
        }
        (query, None)
    }

    /// `None` if an expression works it out at run time.
    fn kind(&self) -> Option<String> {
        // A class with a discriminator's value is stored in the kind of the class that it extends.
        let mut classes = &self.classes[..];
        while classes.len() > 1 && nearest_annotation(classes, "DiscriminatorValue").is_some() {
            classes = &classes[1..];
        }
        let stated = nearest_annotation(classes, "Entity").and_then(|it| it.argument("name"));
        let name = match stated {
            Some(stated) => self.java.string(stated, &mut StepBudget::default())?,
            None => String::new(),
        };
        if name.contains("#{") {
            return None;
        }
        Some(if name.is_empty() { uncapitalised(classes.first()?.name()) } else { name })
    }

    fn class_text(&self, annotation: &str, argument: &str) -> Option<String> {
        let value = nearest_annotation(&self.classes, annotation)?.argument(argument)?;
        self.java.string(value, &mut StepBudget::default())
    }

    fn fields(&self) -> impl Iterator<Item = JavaVariable<'a>> {
        self.classes.iter().flat_map(|class| class.fields())
    }

    /// The stored name of a property that is spelt as in a finder's name. `AddressCity` is the field
    /// `addressCity` if there is one, and else `city` inside `address`. An underscore forces that.
    pub fn stored_path(&self, spelt: &str) -> Option<String> {
        self.path_within(spelt, MAX_LEVELS)
    }

    fn path_within(&self, spelt: &str, levels: usize) -> Option<String> {
        if self.classes.is_empty() {
            let parts: Vec<_> = spelt.split('_').map(uncapitalised).collect();
            return Some(parts.join("."));
        }
        let mut fields: Vec<_> = self.fields().collect();
        fields.sort_by_key(|field| std::cmp::Reverse(field.name.len()));
        let name = uncapitalised(spelt);
        for field in fields {
            let Some(rest) = name.strip_prefix(field.name).or(spelt.strip_prefix(field.name))
            else {
                continue;
            };
            if rest.is_empty() {
                return self.stored_name(&field);
            }
            if levels > 0 && rest.starts_with(|c: char| c == '_' || c.is_uppercase()) {
                let inner =
                    self.embedded(&field)?.path_within(rest.trim_start_matches('_'), levels - 1)?;
                return Some(format!("{}.{inner}", self.stored_name(&field)?));
            }
        }
        None
    }

    /// The class of a field's value, or of its elements, if that is in the source.
    fn embedded(&self, field: &JavaVariable<'a>) -> Option<Self> {
        let declared = field.declaration.field("type")?;
        let element = declared.type_arguments().pop().unwrap_or(declared);
        let embedded = Self::named(self.java, element.raw_type(), element);
        if embedded.classes.is_empty() { None } else { Some(embedded) }
    }

    fn stored_name(&self, field: &JavaVariable<'a>) -> Option<String> {
        if field.declaration.annotation("Id").is_some() {
            return Some(KEY.to_owned());
        }
        match field.declaration.annotation("Field").and_then(|it| it.argument("name")) {
            Some(stated) => self.java.string(stated, &mut StepBudget::default()),
            None => Some(field.name.to_owned()),
        }
    }

    /// The properties that its fields declare, under its kind. It is empty if the kind is unknown.
    pub fn declared(&self) -> DeclaredKinds {
        let Some(kind) = self.kind() else { return DeclaredKinds::new() };
        let mut properties = Vec::new();
        for field in self.fields() {
            if let Some(name) = self.stored_name(&field)
                && name != KEY
                && field.declaration.annotation("Transient").is_none()
            {
                properties.push(DeclaredProperty {
                    name,
                    holds: of_written_type(field.declaration.field_text("type")),
                    is_indexed: field.declaration.annotation("Unindexed").is_none(),
                });
            }
        }
        DeclaredKinds::from([(kind, properties)])
    }

    /// The properties that the query names, and that this class marks `@Unindexed`.
    pub fn unindexed_in(&self, query: &Query) -> Vec<Unindexed> {
        let (own, _) = self.all();
        let Some(kind) = query.kind_name() else { return Vec::new() };
        if own.kind_name() != Some(kind) {
            return Vec::new();
        }
        let mut unindexed = Vec::new();
        for field in self.fields() {
            if let Some(mark) = field.declaration.annotation("Unindexed")
                && let Some(property) = self.stored_name(&field)
                && query.mentions().any(|(name, _)| name == property)
            {
                let file = mark.file_name.to_owned();
                unindexed.push(Unindexed {
                    kind: kind.to_owned(),
                    property,
                    file,
                    line: mark.line(),
                });
            }
        }
        unindexed
    }
}

/// Spring looks for a class's annotation on its superclasses too.
fn nearest_annotation<'a>(classes: &[JavaNode<'a>], name: &str) -> Option<JavaNode<'a>> {
    classes.iter().find_map(|class| class.annotation(name))
}

fn uncapitalised(name: &str) -> String {
    let mut characters = name.chars();
    let first = characters.next().map(|first| first.to_lowercase().to_string());
    first.unwrap_or_default() + characters.as_str()
}
