//! What Datastore refuses to save, whatever the era. Sizes and counts are in `footprint`.

use super::{Entity, Id, Key, PathElement, Properties, SCATTER, STATISTICS_PREFIX, Value, time};

/// How many embedded entities may be within one another.
pub const MAX_NESTING: usize = 20;
const MAX_NAME_BYTES: usize = 1500;
const MAX_PATH_ELEMENTS: usize = 100;
const MAX_KEY_BYTES: u64 = 6 * 1024;
/// How the reserved kinds that Datastore itself saves, and so exports, begin.
const OWN_KINDS: [&str; 3] = [STATISTICS_PREFIX, "__Blob", "__Gs"];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Invalid {
    #[error("a key has 1 to 100 path elements")]
    PathLength,
    #[error("a key takes at most 6 KiB")]
    KeySize,
    #[error("a kind takes 1 to 1,500 bytes")]
    KindLength,
    #[error("a key needs a name or an id other than 0")]
    Incomplete,
    #[error("a key name takes 1 to 1,500 bytes")]
    NameLength,
    #[error("Datastore reserves {0}, and every name that starts and ends with two underscores")]
    Reserved(String),
    #[error("a property's name takes 1 to 1,500 bytes")]
    PropertyName,
    #[error("a latitude is from -90 to 90, and a longitude from -180 to 180")]
    Point,
    #[error("a time is from the year 1 to the year 9999")]
    Time,
    #[error("Datastore has no lists within lists")]
    NestedList,
    #[error("entities are nested deeper than the limit of {MAX_NESTING}")]
    Nesting,
    #[error("{0}: {1}")]
    In(String, Box<Self>),
}

fn require(holds: bool, fault: Invalid) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(fault) }
}

fn has_valid_length(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
}

/// Whether Datastore keeps this name for itself.
pub fn is_reserved(name: &str) -> bool {
    // The two pairs of underscores must not overlap, so `__` and `___` are not reserved.
    name.len() >= 4 && name.starts_with("__") && name.ends_with("__")
}

fn check_unreserved(name: &str) -> Result<(), Invalid> {
    if is_reserved(name) { Err(Invalid::Reserved(name.to_owned())) } else { Ok(()) }
}

impl Key {
    /// Checks that it can name an entity. That may be one that cannot be saved, such as a kind's
    /// metadata.
    pub fn check(&self) -> Result<(), Invalid> {
        self.check_but_for_its_id()?;
        require(!self.is_incomplete(), Invalid::Incomplete)
    }

    pub fn is_incomplete(&self) -> bool {
        self.path.last().is_some_and(|last| last.id == Id::Incomplete)
    }

    /// Checks that it could name an entity, once it has been given an id.
    pub fn check_but_for_its_id(&self) -> Result<(), Invalid> {
        require((1..=MAX_PATH_ELEMENTS).contains(&self.path.len()), Invalid::PathLength)?;
        require(self.size() <= MAX_KEY_BYTES, Invalid::KeySize)?;
        for (PathElement { kind, id }, depth) in self.path.iter().zip(1..) {
            require(has_valid_length(kind), Invalid::KindLength)?;
            match id {
                // Only the last element may lack its id. Its ancestors must be complete.
                Id::Incomplete if depth == self.path.len() => {}
                Id::Incomplete | Id::Int(0) => return Err(Invalid::Incomplete),
                Id::Name(name) => require(has_valid_length(name), Invalid::NameLength)?,
                Id::Int(_) => {}
            }
        }
        Ok(())
    }

    /// Checks that its path has no reserved name, unless it is of a kind that Datastore itself saves.
    pub fn check_unreserved(&self) -> Result<(), Invalid> {
        if OWN_KINDS.iter().any(|start| self.kind().starts_with(start)) {
            return Ok(());
        }
        for PathElement { kind, id } in &self.path {
            check_unreserved(kind)?;
            if let Id::Name(name) = id {
                check_unreserved(name)?;
            }
        }
        Ok(())
    }
}

impl Entity {
    /// Checks that Datastore would save it.
    pub fn check(&self) -> Result<(), Invalid> {
        self.key.check()?;
        self.key.check_unreserved()?;
        for (name, _) in &self.properties.0 {
            // App Engine's backups have this property, which holds its own random sample.
            if **name != *SCATTER {
                check_unreserved(name)?;
            }
        }
        check_properties(&self.properties, 0)
    }
}

fn check_properties(properties: &Properties, depth: usize) -> Result<(), Invalid> {
    require(depth <= MAX_NESTING, Invalid::Nesting)?;
    for (name, field) in &properties.0 {
        require(has_valid_length(name), Invalid::PropertyName)?;
        check_value(&field.value, depth)
            .map_err(|fault| Invalid::In(name.to_string(), fault.into()))?;
    }
    Ok(())
}

/// An embedded entity's key is not checked, since Datastore lets it be anything.
fn check_value(value: &Value, depth: usize) -> Result<(), Invalid> {
    match value {
        Value::Point(latitude, longitude) => {
            require(latitude.abs() <= 90.0 && longitude.abs() <= 180.0, Invalid::Point)
        }
        Value::Timestamp(micros) => require(time::RANGE.contains(micros), Invalid::Time),
        Value::Key(key) => key.check(),
        Value::Entity(inner) => check_properties(&inner.properties, depth + 1),
        Value::List(elements) => {
            for element in elements {
                require(!matches!(element.value, Value::List(_)), Invalid::NestedList)?;
                check_value(&element.value, depth)?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}
