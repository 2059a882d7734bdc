//! Keys as the client libraries encode them for URLs. There are three encodings.
//!
//! | Library                | Encoding                                                   |
//! |------------------------|------------------------------------------------------------|
//! | App Engine's, and ndb  | Base64 of a [`Reference`]                                  |
//! | The Cloud client, Go   | Base64 of a `google.datastore.v1.Key`                      |
//! | The Cloud client, Java | That key in protobuf's text format, encoded as form values |

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use prost::Message;

use super::{FullKey, Id, PathElement};

/// App Engine's key, which exports hold too.
#[derive(Message)]
pub struct Reference {
    #[prost(string, tag = 13)]
    pub app: String,
    #[prost(message, optional, tag = 14)]
    pub path: Option<ReferencePath>,
    #[prost(string, tag = 20)]
    pub namespace: String,
    #[prost(string, tag = 23)]
    pub database: String,
}

#[derive(Message)]
pub struct ReferencePath {
    #[prost(group, repeated, tag = 1)]
    pub elements: Vec<ReferenceElement>,
}

#[derive(Message)]
pub struct ReferenceElement {
    #[prost(string, tag = 2)]
    pub kind: String,
    #[prost(int64, tag = 3)]
    pub id: i64,
    #[prost(string, optional, tag = 4)]
    pub name: Option<String>,
}

/// The message `google.datastore.v1.Key`.
#[derive(Message)]
struct CloudKey {
    #[prost(message, optional, tag = 1)]
    partition: Option<CloudPartition>,
    #[prost(message, repeated, tag = 2)]
    path: Vec<CloudElement>,
}

#[derive(Message)]
struct CloudPartition {
    #[prost(string, tag = 2)]
    project: String,
    #[prost(string, tag = 3)]
    database: String,
    #[prost(string, tag = 4)]
    namespace: String,
}

#[derive(Message)]
struct CloudElement {
    #[prost(string, tag = 1)]
    kind: String,
    #[prost(int64, tag = 2)]
    id: i64,
    #[prost(string, optional, tag = 3)]
    name: Option<String>,
}

impl FullKey {
    /// Reads a key in any of the three encodings.
    pub fn decode(text: &str) -> Option<Self> {
        // Base64's padding may have been kept, and in a URL it is written `%3D`.
        let unpadded = text.trim().trim_end_matches("%3D").trim_end_matches('=');
        let full = match URL_SAFE_NO_PAD.decode(unpadded) {
            Ok(bytes) => from_reference(&bytes).or_else(|| from_cloud_key(&bytes))?,
            Err(_) => from_text_format(unpadded)?.into(),
        };
        full.key.check().ok()?;
        Some(full)
    }

    /// What ndb's `urlsafe()` gives, and what the console shows.
    pub fn for_app_engine(&self) -> String {
        let mut elements = Vec::new();
        for CloudElement { kind, id, name } in self.cloud_elements() {
            elements.push(ReferenceElement { kind, id, name });
        }
        let reference = Reference {
            app: self.app(),
            path: Some(ReferencePath { elements }),
            namespace: self.key.partition.namespace.clone(),
            database: self.key.partition.database_name().to_owned(),
        };
        URL_SAFE_NO_PAD.encode(reference.encode_to_vec())
    }

    /// What the Go client's `Encode()` gives, which leaves out the project and the database.
    pub fn for_go(&self) -> String {
        let mut key = CloudKey { partition: None, path: self.cloud_elements().collect() };
        let namespace = self.key.partition.namespace.clone();
        if !namespace.is_empty() {
            key.partition = Some(CloudPartition { namespace, ..CloudPartition::default() });
        }
        URL_SAFE_NO_PAD.encode(key.encode_to_vec())
    }

    /// What the Java client's `toUrlSafe()` gives.
    pub fn for_java(&self) -> String {
        let partition = &self.key.partition;
        let mut text = String::from("partition_id {\n");
        put_text_field(&mut text, "project_id", partition.project());
        put_text_field(&mut text, "database_id", partition.database_name());
        put_text_field(&mut text, "namespace_id", &partition.namespace);
        text += "}\n";

        for CloudElement { kind, id, name } in self.cloud_elements() {
            text += "path {\n";
            put_text_field(&mut text, "kind", &kind);
            match name {
                Some(name) => put_text_field(&mut text, "name", &name),
                None => text += &format!("  id: {id}\n"),
            }
            text += "}\n";
        }
        form_urlencoded::byte_serialize(text.as_bytes()).collect()
    }

    fn cloud_elements(&self) -> impl Iterator<Item = CloudElement> {
        self.key.path.iter().map(CloudElement::from)
    }
}

impl From<&PathElement> for CloudElement {
    fn from(element: &PathElement) -> Self {
        let kind = element.kind.to_string();
        match &element.id {
            Id::Incomplete => Self { kind, id: 0, name: None },
            Id::Int(id) => Self { kind, id: *id, name: None },
            Id::Name(name) => Self { kind, id: 0, name: Some(name.clone()) },
        }
    }
}

impl From<CloudKey> for FullKey {
    fn from(key: CloudKey) -> Self {
        let CloudPartition { project, database, namespace } = key.partition.unwrap_or_default();
        let mut path = Vec::new();
        for CloudElement { kind, id, name } in key.path {
            path.push(PathElement::from_wire(&kind, id, name));
        }
        Self::new(&project, &database, &namespace, path)
    }
}

fn from_cloud_key(bytes: &[u8]) -> Option<FullKey> {
    CloudKey::decode(bytes).ok().map(FullKey::from)
}

fn from_reference(bytes: &[u8]) -> Option<FullKey> {
    let reference = Reference::decode(bytes).ok()?;
    let mut path = Vec::new();
    for ReferenceElement { kind, id, name } in reference.path?.elements {
        path.push(PathElement::from_wire(&kind, id, name));
    }
    Some(FullKey::new(&reference.app, &reference.database, &reference.namespace, path))
}

/// Each field is on a line of its own, and a `kind` starts each element, so braces can be ignored.
fn from_text_format(encoded: &str) -> Option<CloudKey> {
    let (text, _) = form_urlencoded::parse(encoded.as_bytes()).next()?;
    let mut partition = CloudPartition::default();
    let mut path = Vec::new();
    for line in text.strip_prefix("partition_id {")?.lines() {
        let Some((field, value)) = line.trim().split_once(": ") else { continue };
        match field {
            "project_id" => partition.project = unquote(value)?,
            "database_id" => partition.database = unquote(value)?,
            "namespace_id" => partition.namespace = unquote(value)?,
            "kind" => path.push(CloudElement { kind: unquote(value)?, id: 0, name: None }),
            "id" => path.last_mut()?.id = value.parse().ok()?,
            "name" => path.last_mut()?.name = Some(unquote(value)?),
            _ => return None,
        }
    }
    Some(CloudKey { partition: Some(partition), path })
}

/// Writes a string field in protobuf's text format, which leaves out an empty one.
fn put_text_field(text: &mut String, field: &str, value: &str) {
    if !value.is_empty() {
        let escaped: String = value.bytes().map(escape).collect();
        *text += &format!("  {field}: \"{escaped}\"\n");
    }
}

/// The text format writes every byte outside ASCII in octal.
fn escape(byte: u8) -> String {
    match byte {
        b' '..=b'~' | b'\n' | b'\r' | b'\t' => byte.escape_ascii().to_string(),
        _ => format!("\\{byte:03o}"),
    }
}

/// Reads a quoted string of protobuf's text format. It gives `None` if that is malformed.
fn unquote(quoted: &str) -> Option<String> {
    let mut rest = quoted.strip_prefix('"')?.strip_suffix('"')?;
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let (byte, escape_len) = match *escaped.as_bytes().first()? {
            // Three octal digits make one byte, so the first is at most 3.
            b'0'..=b'3' => (u8::from_str_radix(escaped.get(..3)?, 8).ok()?, 3),
            b'n' => (b'\n', 1),
            b'r' => (b'\r', 1),
            b't' => (b'\t', 1),
            byte @ (b'\\' | b'\'' | b'"') => (byte, 1),
            _ => return None,
        };
        bytes.extend(plain.bytes());
        bytes.push(byte);
        rest = &escaped[escape_len..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8(bytes).ok()
}
