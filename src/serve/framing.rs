//! The three ways in which a call travels: gRPC, HTTP with protobuf, and HTTP with JSON.
//!
//! Each turns a request's body into protobuf for the service, and its answer into an [`HttpReply`].

use std::borrow::Cow;
use std::io::Read;

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use hyper::header::{self, HeaderMap, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use prost::Message;
use serde_json::{Value as Json, json};

use super::status::{Code, Result, Status, invalid};
use crate::wire::{self, Unknown, pb};

/// A request may have this many bytes, both as it is sent and after it is inflated.
pub const MOST_REQUEST_BYTES: usize = 10 << 20;

const GRPC: &str = "application/grpc";
const PROTOBUF: &str = "application/x-protobuf";
const JSON: &str = "application/json";

/// gRPC puts a flag for compression, and then the length, before a message.
const UNCOMPRESSED: u8 = 0;
const COMPRESSED: u8 = 1;
/// What gRPC escapes in the message of an error.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
/// That message is sent in a trailer, and clients bound the size of trailers.
const MOST_MESSAGE_CHARS: usize = 1500;

pub struct HttpReply {
    pub status: u16,
    pub content_type: &'static str,
    pub body: Vec<u8>,
    pub trailers: Option<HeaderMap>,
}

impl HttpReply {
    fn new(status: u16, content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, content_type, body: body.into(), trailers: None }
    }

    pub fn text(text: &str) -> Self {
        Self::new(200, "text/plain", text)
    }

    pub fn json(json: &Json) -> Self {
        Self::new(200, JSON, json.to_string())
    }

    /// gRPC always has the HTTP status 200, and gives its own in a trailer.
    fn grpc(body: Vec<u8>, error: Option<&Status>) -> Self {
        let mut trailers = HeaderMap::new();
        let code = error.map_or(0, |error| error.code as i32);
        trailers.insert("grpc-status", code.into());

        if let Some(error) = error {
            let message: String = error.message.chars().take(MOST_MESSAGE_CHARS).collect();
            let escaped = utf8_percent_encode(&message, ESCAPED).to_string();
            if let Ok(value) = escaped.try_into() {
                trailers.insert("grpc-message", value);
            }
        }
        Self { trailers: Some(trailers), ..Self::new(200, GRPC, body) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Grpc,
    Protobuf,
    Json,
}

impl Framing {
    pub fn of(headers: &HeaderMap) -> Self {
        let content_type = headers.get(header::CONTENT_TYPE);
        let content_type = content_type.and_then(|value| value.to_str().ok()).unwrap_or_default();
        if content_type.starts_with(GRPC) {
            Self::Grpc
        } else if content_type.contains("protobuf") {
            Self::Protobuf
        } else {
            Self::Json
        }
    }

    pub fn error_reply(self, error: Status) -> HttpReply {
        let (name, status) = error.code.for_http();
        match self {
            Self::Grpc => HttpReply::grpc(Vec::new(), Some(&error)),
            Self::Protobuf => {
                let body = pb::Status { code: error.code as i32, message: error.message };
                HttpReply::new(status, PROTOBUF, body.encode_to_vec())
            }
            Self::Json => {
                let body =
                    json!({"error": {"code": status, "message": error.message, "status": name}});
                HttpReply::new(status, JSON, body.to_string())
            }
        }
    }
}

pub fn too_large() -> Status {
    invalid("the request is over the limit of 10 MiB")
}

/// Undoes the compression that a header names, if it names any.
pub fn inflated<'b>(bytes: &'b [u8], encoding: Option<&HeaderValue>) -> Result<Cow<'b, [u8]>> {
    let Some(encoding) = encoding else { return Ok(Cow::Borrowed(bytes)) };
    let name = String::from_utf8_lossy(encoding.as_bytes()).to_ascii_lowercase();
    let decoder: Box<dyn Read + 'b> = match name.as_str() {
        "identity" => return Ok(Cow::Borrowed(bytes)),
        "gzip" => Box::new(MultiGzDecoder::new(bytes)),
        "deflate" => Box::new(ZlibDecoder::new(bytes)),
        _ => {
            let message = format!("dslens inflates gzip and deflate, and not {name}");
            return Err(Code::Unimplemented.because(message));
        }
    };

    let mut plain = Vec::new();
    let read = decoder.take(MOST_REQUEST_BYTES as u64 + 1).read_to_end(&mut plain);
    read.map_err(|cause| invalid(format!("the request is not valid {name}: {cause}")))?;
    if plain.len() > MOST_REQUEST_BYTES {
        return Err(too_large());
    }
    Ok(Cow::Owned(plain))
}

/// The one message in the body of a gRPC request.
pub fn grpc_message<'b>(headers: &HeaderMap, body: &'b [u8]) -> Result<Cow<'b, [u8]>> {
    // The five bytes are the flag for compression and a four-byte length.
    if let Some((&[flag, length @ ..], message)) = body.split_first_chunk::<5>()
        && u32::from_be_bytes(length) as usize == message.len()
    {
        match flag {
            UNCOMPRESSED => return Ok(Cow::Borrowed(message)),
            COMPRESSED => return inflated(message, headers.get("grpc-encoding")),
            _ => {}
        }
    }
    Err(invalid("the request is not one gRPC message"))
}

pub fn grpc_reply(message: &[u8]) -> HttpReply {
    let length = (message.len() as u32).to_be_bytes();
    HttpReply::grpc([&[UNCOMPRESSED][..], &length, message].concat(), None)
}

/// The protobuf of a request over plain HTTP, where the URL names the project.
pub fn rest_message(framing: Framing, method: &str, project: &str, body: &[u8]) -> Result<Vec<u8>> {
    // Every request has its project in the same field, so any of them can encode it. A project in
    // the body comes later, and so wins.
    let project = pb::RollbackRequest { project_id: project.to_owned(), ..Default::default() };
    let mut message = project.encode_to_vec();

    if framing == Framing::Protobuf {
        message.extend_from_slice(body);
    } else {
        let json = match body {
            [] => json!({}),
            _ => serde_json::from_slice(body).map_err(invalid)?,
        };
        message.extend(wire::json_to_bytes(&format!("{method}Request"), &json, Unknown::Refuse)?);
    }
    Ok(message)
}

pub fn rest_reply(framing: Framing, method: &str, message: Vec<u8>) -> Result<HttpReply> {
    if framing == Framing::Protobuf {
        return Ok(HttpReply::new(200, PROTOBUF, message));
    }
    let json = wire::bytes_to_json(&format!("{method}Response"), &message)?;
    Ok(HttpReply::json(&json))
}
