//! What a model's field holds, from the name of its type.

use super::libraries::is_one_of;
use crate::model::Type;
use crate::query::DeclaredType;

/// The names of Python's property classes, without the `Property` that ends each.
const PYTHON_TYPES: [(&str, Type); 9] = [
    ("String StringList Text Email Link Category User", Type::String),
    ("Integer Rating", Type::Integer),
    ("Float", Type::Double),
    ("Boolean", Type::Boolean),
    ("DateTime Date Time", Type::Timestamp),
    ("Key Reference SelfReference", Type::Key),
    ("GeoPt", Type::Point),
    ("Blob Json Pickle ByteString LocalStructured", Type::Blob),
    ("Structured", Type::Entity),
];

/// The names of Go's and Java's types, without their packages.
const STATIC_TYPES: [(&str, Type); 7] = [
    ("string String Text", Type::String),
    ("int int8 int16 int32 int64 Duration long Long Integer short Short", Type::Integer),
    ("float32 float64 float Float double Double", Type::Double),
    ("bool boolean Boolean", Type::Boolean),
    ("Time Date DateTime Instant Timestamp", Type::Timestamp),
    ("Key Ref", Type::Key),
    ("GeoPoint GeoPt LatLng", Type::Point),
];

const JAVA_COLLECTIONS: [&str; 3] = ["List", "Set", "Collection"];

fn look_up(table: &[(&str, Type)], name: &str) -> Option<Type> {
    table.iter().find(|(names, _)| is_one_of(name, names)).map(|(_, value_type)| *value_type)
}

/// `class` is such as `StringProperty`, and `is_repeated` is its argument of that name.
pub fn of_python_property(class: &str, is_repeated: bool) -> DeclaredType {
    let stem = class.trim_end_matches("Property");
    DeclaredType {
        of_value: look_up(&PYTHON_TYPES, stem),
        is_list: is_repeated || stem.ends_with("List"),
    }
}

/// `written` is a type as Go or Java has it, such as `[]*datastore.Key` or `List<Key<Car>>`.
pub fn of_written_type(written: &str) -> DeclaredType {
    if matches!(written, "[]byte" | "byte[]") {
        return DeclaredType { of_value: Some(Type::Blob), is_list: false };
    }
    let mut element = written.trim_start_matches("[]").trim_end_matches("[]");
    if let Some((outer, inner)) = element.split_once('<')
        && JAVA_COLLECTIONS.iter().any(|name| outer.ends_with(name))
    {
        element = inner;
    }

    let without_arguments = element.split(['<', '>']).next().unwrap_or_default();
    let name = without_arguments.rsplit(['*', '.']).next().unwrap_or_default();
    DeclaredType { of_value: look_up(&STATIC_TYPES, name), is_list: element != written }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_type_gives_its_values_and_whether_it_is_a_list() {
        for (written, of_value, is_list) in [
            ("time.Time", Some(Type::Timestamp), false),
            ("[]*datastore.Key", Some(Type::Key), true),
            ("[]byte", Some(Type::Blob), false),
            ("Key<Car>", Some(Type::Key), false),
            ("java.util.Set<Key<Car>>", Some(Type::Key), true),
            ("long[]", Some(Type::Integer), true),
            ("Colour", None, false),
        ] {
            assert_eq!(of_written_type(written), DeclaredType { of_value, is_list }, "{written}");
        }
    }
}
