//! Keys as the client libraries encode them for URLs.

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
    pub path: Option<Path>,
    #[prost(string, tag = 20)]
    pub namespace: String,
    #[prost(string, tag = 23)]
    pub database: String,
}

#[derive(Message)]
pub struct Path {
    #[prost(group, repeated, tag = 1)]
    pub elements: Vec<Element>,
}

#[derive(Message)]
pub struct Element {
    #[prost(string, tag = 2)]
    pub kind: String,
    #[prost(int64, tag = 3)]
    pub id: i64,
    #[prost(string, optional, tag = 4)]
    pub name: Option<String>,
}

/// `google.datastore.v1.Key`.
#[derive(Message)]
struct CloudKey {
    #[prost(message, optional, tag = 1)]
    partition: Option<Partition>,
    #[prost(message, repeated, tag = 2)]
    path: Vec<CloudElement>,
}

#[derive(Message)]
struct Partition {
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
    /// In any of the three encodings.
    pub fn decode(text: &str) -> Option<Self> {
        let text = text.trim().trim_end_matches("%3D").trim_end_matches('=');
        let full = match URL_SAFE_NO_PAD.decode(text) {
            Ok(bytes) => {
                from_reference(&bytes).or_else(|| Some(CloudKey::decode(&*bytes).ok()?.into()))
            }
            Err(_) => from_text_format(text).map(Self::from),
        };
        full.filter(|it| it.key.check().is_ok())
    }

    /// ndb's `urlsafe()`, and what the console shows.
    pub fn for_app_engine(&self) -> String {
        let elements =
            self.elements().map(|CloudElement { kind, id, name }| Element { kind, id, name });
        let reference = Reference {
            app: self.app(),
            path: Some(Path { elements: elements.collect() }),
            namespace: self.key.partition.namespace.clone(),
            database: self.key.partition.database_name().to_owned(),
        };
        URL_SAFE_NO_PAD.encode(reference.encode_to_vec())
    }

    /// The Cloud client's `Encode()`, which leaves out the project and the database.
    pub fn for_go(&self) -> String {
        let partition =
            Partition { namespace: self.key.partition.namespace.clone(), ..Partition::default() };
        let partition = Some(partition).filter(|it| !it.namespace.is_empty());
        URL_SAFE_NO_PAD
            .encode(CloudKey { partition, path: self.elements().collect() }.encode_to_vec())
    }

    /// The Cloud client's `toUrlSafe()`: protobuf's text format, encoded as a form's value.
    pub fn for_java(&self) -> String {
        let field = |name: &str, text: &str| match text {
            "" => String::new(),
            _ => format!("  {name}: \"{}\"\n", text.bytes().map(escaped).collect::<String>()),
        };
        let names = [
            ("project_id", self.key.partition.project()),
            ("database_id", self.key.partition.database_name()),
            ("namespace_id", &self.key.partition.namespace),
        ];
        let mut text =
            format!("partition_id {{\n{}}}\n", names.map(|(name, it)| field(name, it)).concat());
        for CloudElement { kind, id, name } in self.elements() {
            let id = name.map_or_else(|| format!("  id: {id}\n"), |it| field("name", &it));
            text += &format!("path {{\n{}{id}}}\n", field("kind", &kind));
        }
        form_urlencoded::byte_serialize(text.as_bytes()).collect()
    }

    fn elements(&self) -> impl Iterator<Item = CloudElement> {
        self.key.path.iter().map(|PathElement { kind, id }| match id {
            Id::Incomplete => CloudElement { kind: kind.to_string(), id: 0, name: None },
            Id::Int(id) => CloudElement { kind: kind.to_string(), id: *id, name: None },
            Id::Name(name) => {
                CloudElement { kind: kind.to_string(), id: 0, name: Some(name.clone()) }
            }
        })
    }
}

impl From<CloudKey> for FullKey {
    fn from(CloudKey { partition, path }: CloudKey) -> Self {
        let Partition { project, database, namespace } = partition.unwrap_or_default();
        let path =
            path.into_iter().map(|it| PathElement::from_wire(&it.kind, it.id, it.name)).collect();
        Self::new(&project, &database, &namespace, path)
    }
}

fn from_reference(bytes: &[u8]) -> Option<FullKey> {
    let Reference { app, path, namespace, database } = Reference::decode(bytes).ok()?;
    let path = path?
        .elements
        .into_iter()
        .map(|it| PathElement::from_wire(&it.kind, it.id, it.name))
        .collect();
    Some(FullKey::new(&app, &database, &namespace, path))
}

fn from_text_format(encoded: &str) -> Option<CloudKey> {
    let (text, _) = form_urlencoded::parse(encoded.as_bytes()).next()?;
    let (mut partition, mut path) = (Partition::default(), Vec::new());
    for line in text.strip_prefix("partition_id {")?.lines().map(str::trim) {
        let Some((field, value)) = line.split_once(": ") else { continue };
        match field {
            "project_id" => partition.project = unescaped(value)?,
            "database_id" => partition.database = unescaped(value)?,
            "namespace_id" => partition.namespace = unescaped(value)?,
            "kind" => path.push(CloudElement { kind: unescaped(value)?, id: 0, name: None }),
            "id" => path.last_mut()?.id = value.parse().ok()?,
            "name" => path.last_mut()?.name = Some(unescaped(value)?),
            _ => return None,
        }
    }
    Some(CloudKey { partition: Some(partition), path })
}

fn escaped(byte: u8) -> String {
    match byte {
        b' '..=b'~' | b'\n' | b'\r' | b'\t' => byte.escape_ascii().to_string(),
        _ => format!("\\{byte:03o}"),
    }
}

fn unescaped(quoted: &str) -> Option<String> {
    let (mut bytes, mut rest) = (Vec::new(), quoted.strip_prefix('"')?.strip_suffix('"')?);
    while let Some((plain, after)) = rest.split_once('\\') {
        let (byte, length) = match *after.as_bytes().first()? {
            b'0'..=b'3' => (u8::from_str_radix(after.get(..3)?, 8).ok()?, 3),
            b'n' => (b'\n', 1),
            b'r' => (b'\r', 1),
            b't' => (b'\t', 1),
            byte @ (b'\\' | b'\'' | b'"') => (byte, 1),
            _ => return None,
        };
        bytes.extend(plain.bytes().chain([byte]));
        rest = &after[length..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8(bytes).ok()
}
