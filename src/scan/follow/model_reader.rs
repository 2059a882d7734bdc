//! Reading a class as a model: its kind, its properties' stored names, and which are indexed.

use std::rc::Rc;

use super::Follower;
use crate::model::Value;
use crate::scan::form::{Field, Mark};
use crate::scan::libraries::{Library, Models, lists};
use crate::scan::models::{Model, Property};
use crate::scan::project::ClassId;
use crate::scan::term::{Applied, Arguments, Known, Term};

/// Of structured properties within each other.
const MAX_NESTING: usize = 3;
const MAX_PROPERTIES: usize = 2000;
const UNINDEXED_TYPES: &str = "TextProperty BlobProperty JsonProperty PickleProperty \
    LocalStructuredProperty CompressedTextProperty";

/// One field, before those inside it are added.
struct Declared {
    stored: String,
    /// `None` leaves it to the field or the class around it.
    is_indexed: Option<bool>,
    inner: Option<ClassId>,
}

impl<'s> Follower<'_, 's> {
    /// `None` for a class that no library would store.
    pub fn model(&mut self, class: ClassId) -> Option<Rc<Model>> {
        if let Some(known) = self.memory.models.get(&class) {
            return known.clone();
        }
        self.memory.models.insert(class, None);
        let lineage = self.lineage(class);
        let library =
            Library::of(self.project.language(class.0)).find(|library| match library.models {
                Models::None => false,
                Models::StructTags | Models::Annotations => true,
                Models::Properties { .. } => lineage.outside.iter().any(|base| {
                    let name = base.rsplit('/').next().unwrap_or_default();
                    let is_pasted = self.project.is_fragment
                        && library.imports.ends_with(base.split('/').next().unwrap_or_default());
                    lists("Model Expando PolyModel", name)
                        && (library.is_imported_by(base) || is_pasted)
                }),
            })?;
        let (kind, subclass) = self.kind_of(class, library);
        let mut properties = Vec::new();
        self.read_properties(class, library.models, None, &mut properties);
        let model = Rc::new(Model { class, library, kind, subclass, properties });
        self.memory.models.insert(class, Some(model.clone()));
        Some(model)
    }

    fn kind_of(
        &mut self,
        class: ClassId,
        library: &Library,
    ) -> (String, Option<(&'static str, String)>) {
        let (project, lineage) = (self.project, self.lineage(class));
        let name = project.class(class).name.to_owned();
        match library.models {
            Models::Properties { kind, .. } => {
                let is_polymodel = |it: &mut Self, class| {
                    it.lineage(class).outside.iter().any(|it| it.ends_with("PolyModel"))
                };
                let root = lineage.classes.iter().copied().rfind(|it| is_polymodel(self, *it));
                let kind = self.class_method(class, kind);
                let kind =
                    kind.unwrap_or_else(|| project.class(root.unwrap_or(class)).name.to_owned());
                if root.is_none_or(|root| root == class) {
                    return (kind, None);
                }
                let own = self
                    .class_method(class, "_class_name")
                    .or_else(|| self.class_method(class, "class_name"));
                (kind, Some(("class", own.unwrap_or(name))))
            }
            Models::Annotations => {
                let root = lineage
                    .classes
                    .iter()
                    .find(|it| mark(&project.class(**it).marks, "Entity").is_some());
                let root = root.copied().unwrap_or(class);
                let kind = self
                    .marked_name(root, "Entity")
                    .unwrap_or_else(|| project.class(root).name.to_owned());
                let is_subclass =
                    mark(&project.class(class).marks, "Subclass EntitySubclass").is_some();
                let own = self.marked_name(class, "Subclass EntitySubclass").unwrap_or(name);
                (kind, is_subclass.then_some(("^i", own)))
            }
            Models::StructTags | Models::None => (name, None),
        }
    }

    fn class_method(&mut self, class: ClassId, name: &'s str) -> Option<String> {
        let Term::Function(method) =
            &*self.class_member(class, name, &Rc::new(Term::Class(class)))?
        else {
            return None;
        };
        let idle_calls = std::mem::take(&mut self.idle_calls);
        let result = self.call_function(method, &Arguments::default());
        self.idle_calls = idle_calls;
        crate::scan::world::World::default().text(&result?)
    }

    fn marked_name(&mut self, class: ClassId, names: &str) -> Option<String> {
        let mark = mark(&self.project.class(class).marks, names)?;
        self.in_class(class, &mark.value).as_text().map(str::to_owned)
    }

    fn read_properties(
        &mut self,
        class: ClassId,
        style: Models,
        outer: Option<&Property>,
        all: &mut Vec<Property>,
    ) {
        let path = |outer: Option<&String>, name: &str| {
            outer.map_or(name.to_owned(), |it| format!("{it}.{name}"))
        };
        for &owner in &self.lineage(class).classes {
            // Code that saves by its own method decides for itself what is indexed.
            let saves_itself = !self.project.methods(owner, "Save").is_empty();
            for field in &self.project.class(owner).fields {
                let declared = match style {
                    Models::Properties { is_named_by_position, .. } => {
                        self.python_property(owner, field, is_named_by_position)
                    }
                    Models::StructTags => Some(self.tagged_field(owner, field)),
                    Models::Annotations => self.annotated_field(owner, field),
                    Models::None => None,
                };
                let Some(Declared { stored, is_indexed, inner }) = declared else { continue };
                let around = outer.map_or(style != Models::Annotations, |it| it.is_indexed);
                let property = Property {
                    attribute: path(outer.map(|it| &it.attribute), field.name),
                    stored: path(outer.map(|it| &it.stored), &stored),
                    is_indexed: saves_itself || is_indexed.unwrap_or(around),
                    file: owner.0,
                    line: field.line,
                };
                all.push(property.clone());
                if let Some(inner) = inner
                    && property.attribute.matches('.').count() + 1 < MAX_NESTING
                    && all.len() < MAX_PROPERTIES
                {
                    self.read_properties(inner, style, Some(&property), all);
                }
            }
        }
    }

    fn python_property(
        &mut self,
        owner: ClassId,
        field: &'s Field<'s>,
        is_named_by_position: bool,
    ) -> Option<Declared> {
        let value = self.field_value(owner, field);
        let Term::Applied(Applied { name, receiver, arguments }) = &*value else { return None };
        // One of the application's own is as the library's that it derives from.
        let bases = match receiver.as_deref() {
            Some(Term::Class(class)) => self.lineage(*class).outside.clone(),
            _ => vec![(*name).to_owned()],
        };
        let mut types = bases.iter().filter_map(|base| base.rsplit('/').next());
        let of_type = types.find(|it| it.ends_with("Property"))?;
        let by_position = arguments.positional.iter().find_map(|it| it.value.as_text());
        let by_position = by_position.filter(|_| is_named_by_position && of_type != "KeyProperty");
        let stored = arguments.get("name").and_then(|it| it.as_text()).or(by_position);
        let is_indexed = match arguments.get("indexed").map(|it| &**it) {
            Some(Term::Literal(Value::Bool(is_indexed))) => Some(*is_indexed),
            Some(_) => Some(true),
            None if lists(UNINDEXED_TYPES, of_type) => Some(false),
            None => None,
        };
        let inner = arguments.at(0).filter(|_| of_type.ends_with("StructuredProperty"));
        let inner = inner.and_then(|it| self.class_of_model(it));
        Some(Declared { stored: stored.unwrap_or(field.name).to_owned(), is_indexed, inner })
    }

    fn class_of_model(&self, value: &Known<'s>) -> Option<ClassId> {
        match &**value {
            Term::Class(class) => Some(*class),
            Term::Model(model, _) => Some(model.class),
            _ => None,
        }
    }

    fn tagged_field(&mut self, owner: ClassId, field: &'s Field<'s>) -> Declared {
        let tag = field.marks.first().map(|mark| self.in_class(owner, &mark.value));
        let mut words = tag.as_ref().and_then(|it| it.as_text()).unwrap_or_default().split(',');
        let name = words.next().unwrap_or_default();
        let is_left_out = name == "-" || words.any(|word| word == "noindex");
        Declared {
            stored: if matches!(name, "" | "-") { field.name } else { name }.to_owned(),
            is_indexed: is_left_out.then_some(false),
            inner: self.project.nearest_class(owner.0, field.type_name),
        }
    }

    fn annotated_field(&mut self, owner: ClassId, field: &'s Field<'s>) -> Option<Declared> {
        if mark(&field.marks, "Id Parent").is_some() {
            return None;
        }
        let says = |marks| {
            mark(marks, "Index Indexed Unindex Unindexed").map(|it| it.name.starts_with("Index"))
        };
        // Before version 4, whose names end in `ed`, everything was indexed unless it said otherwise.
        let imports = &self.project.units[owner.0].module.imports;
        let is_old = imports.iter().any(|it| {
            it.ends_with("annotation/Unindexed")
                || it == "javax/persistence/Id"
                    && !imports.iter().any(|it| it.contains("objectify/annotation"))
        });
        let is_indexed = says(&field.marks).or_else(|| says(&self.project.class(owner).marks));
        Some(Declared {
            stored: field.name.to_owned(),
            is_indexed: is_indexed.or(is_old.then_some(true)),
            inner: self.project.nearest_class(owner.0, field.type_name),
        })
    }
}

fn mark<'m, 's>(marks: &'m [Mark<'s>], names: &str) -> Option<&'m Mark<'s>> {
    marks.iter().find(|mark| lists(names, mark.name))
}
