//! One port for gRPC, HTTP with protobuf and HTTP with JSON. Each is a framing of [`Service::call`].

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use prost::Message;
use serde_json::json;
use tokio::sync::Semaphore;

use super::Service;
use super::status::{Code, Result, Status, invalid};
use crate::wire::{self, Unknown, pb};

const MOST_REQUEST_BYTES: usize = 10 << 20;
const MOST_CONNECTIONS: usize = 512;
const MOST_STREAMS: u32 = 128;
/// Requests whose bodies are in memory at once.
const MOST_IN_FLIGHT: usize = 256;
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const GRPC: &str = "application/grpc";
const PROTOBUF: &str = "application/x-protobuf";
/// gRPC's own escapes for its message. Clients bound the size of trailers.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
const MOST_MESSAGE_CHARS: usize = 1500;

pub struct Server {
    pub service: Arc<Service>,
    /// The web pages that may call it.
    pub origins: Vec<String>,
    pub on_shutdown: Box<dyn Fn() + Send + Sync>,
}

/// Dropping it stops the server.
pub struct Listening {
    pub address: SocketAddr,
    runtime: Option<tokio::runtime::Runtime>,
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(|it| it.shutdown_timeout(Duration::from_secs(5)));
    }
}

struct Reply {
    status: u16,
    content_type: &'static str,
    body: Vec<u8>,
    trailers: Option<HeaderMap>,
}

impl Reply {
    fn new(content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, content_type, body: body.into(), trailers: None }
    }

    fn text(text: &str) -> Self {
        Self::new("text/plain", text)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Framing {
    Grpc,
    Protobuf,
    Json,
}

impl Framing {
    fn of(headers: &HeaderMap) -> Self {
        match headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default()
        {
            named if named.starts_with(GRPC) => Self::Grpc,
            named if named.contains("protobuf") => Self::Protobuf,
            _ => Self::Json,
        }
    }

    fn error(self, Status { code, message }: Status) -> Reply {
        let (name, status) = code.for_http();
        match self {
            Self::Grpc => grpc_reply(Vec::new(), code as i32, &message),
            Self::Protobuf => Reply {
                status,
                ..Reply::new(PROTOBUF, pb::Status { code: code as i32, message }.encode_to_vec())
            },
            Self::Json => {
                let body = json!({"error": {"code": status, "message": message, "status": name}});
                Reply { status, ..Reply::new("application/json", body.to_string()) }
            }
        }
    }
}

fn grpc_reply(body: Vec<u8>, code: i32, message: &str) -> Reply {
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", code.into());
    let message: String = message.chars().take(MOST_MESSAGE_CHARS).collect();
    if let Ok(message) = utf8_percent_encode(&message, ESCAPED).to_string().try_into()
        && code != 0
    {
        trailers.insert("grpc-message", message);
    }
    Reply { trailers: Some(trailers), ..Reply::new(GRPC, body) }
}

impl Server {
    pub fn listen(self, address: SocketAddr) -> io::Result<Listening> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(tokio::net::TcpListener::bind(address))?;
        let address = listener.local_addr()?;
        runtime.spawn(Arc::new(self).accept(listener));
        Ok(Listening { address, runtime: Some(runtime) })
    }

    async fn accept(self: Arc<Self>, listener: tokio::net::TcpListener) {
        let (connections, in_flight) =
            (Arc::new(Semaphore::new(MOST_CONNECTIONS)), Arc::new(Semaphore::new(MOST_IN_FLIGHT)));
        while let Ok(permit) = connections.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of file descriptors, most likely, until a connection ends.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let (server, in_flight) = (self.clone(), in_flight.clone());
            let respond = hyper::service::service_fn(move |request| {
                server.clone().respond(request, in_flight.clone())
            });
            tokio::spawn(async move {
                let mut builder = Builder::new(TokioExecutor::new());
                builder.http1().timer(TokioTimer::new()).header_read_timeout(10 * READ_TIMEOUT);
                builder.http2().max_concurrent_streams(MOST_STREAMS);
                // A client that goes away, or talks nonsense, ends only its own connection.
                let _ = builder.serve_connection(TokioIo::new(stream), respond).await;
                drop(permit);
            });
        }
    }

    async fn respond(
        self: Arc<Self>,
        request: Request<Incoming>,
        in_flight: Arc<Semaphore>,
    ) -> std::result::Result<
        Response<impl hyper::body::Body<Data = Bytes, Error = Infallible>>,
        Infallible,
    > {
        let _permit = in_flight.acquire().await;
        let (framing, origin) =
            (Framing::of(request.headers()), request.headers().get(header::ORIGIN).cloned());
        let is_allowed =
            |origin: &HeaderValue| self.origins.iter().any(|allowed| allowed == origin);
        let reply = match &origin {
            Some(origin) if !is_allowed(origin) => Err(Code::PermissionDenied
                .because("a web page may call this server only if --allow-origin names it")),
            _ => self.reply(request, framing).await,
        };
        let Reply { status, content_type, body, trailers } =
            reply.unwrap_or_else(|status| framing.error(status));
        let mut response =
            Response::new(Full::new(Bytes::from(body)).with_trailers(async { trailers.map(Ok) }));
        *response.status_mut() = StatusCode::from_u16(status).unwrap_or_default();
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        if let Some(origin) = origin.filter(is_allowed) {
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            headers.insert(
                header::ACCESS_CONTROL_ALLOW_HEADERS,
                HeaderValue::from_static("*, authorization"),
            );
        }
        Ok(response)
    }

    async fn reply(&self, request: Request<Incoming>, framing: Framing) -> Result<Reply> {
        let (head, body) = request.into_parts();
        let read =
            tokio::time::timeout(READ_TIMEOUT, Limited::new(body, MOST_REQUEST_BYTES).collect())
                .await;
        let body = match read.map_err(|_| invalid("the request was not finished in time"))? {
            Ok(body) => body.to_bytes(),
            Err(cause) if cause.is::<LengthLimitError>() => {
                return Err(invalid("the request is over the limit of 10 MiB"));
            }
            Err(cause) => return Err(invalid(cause)),
        };
        self.route(&head.method, head.uri.path(), framing, &body)
    }

    /// Most calls take less time than waking another thread, so they run on the one worker, and no
    /// transaction can begin meanwhile. One that may wait for a lock first hands the worker's job on.
    fn call(&self, method: &str, body: &[u8]) -> Result<Vec<u8>> {
        let call = || self.service.call(method, body);
        if self.service.may_wait(method) { tokio::task::block_in_place(call) } else { call() }
    }

    fn route(&self, verb: &Method, path: &str, framing: Framing, body: &[u8]) -> Result<Reply> {
        let called = path
            .trim_start_matches("/datastore")
            .strip_prefix("/v1/projects/")
            .and_then(|it| it.rsplit_once(':'));
        match (verb, path, called) {
            (&Method::OPTIONS, ..) => Ok(Reply::text("")),
            (&Method::GET, "/", _) => Ok(Reply::text("Ok\n")),
            (&Method::POST, "/reset", _) => {
                self.service.reset().map(|()| Reply::text("Resetting...\n"))
            }
            (&Method::POST, "/shutdown", _) => {
                (self.on_shutdown)();
                Ok(Reply::text("Shutting down...\n"))
            }
            _ if framing == Framing::Grpc => self.grpc(path, body),
            (&Method::POST, _, Some((project, method))) => {
                self.rest(project, method, framing, body)
            }
            _ => Err(Code::NotFound.because(format!("dslens serves no {verb} {path}"))),
        }
    }

    fn grpc(&self, path: &str, body: &[u8]) -> Result<Reply> {
        let method = path.strip_prefix("/google.datastore.v1.Datastore/").unwrap_or(path);
        let message = match body.split_first_chunk() {
            Some((&[0, a, b, c, d], message))
                if u32::from_be_bytes([a, b, c, d]) as usize == message.len() =>
            {
                message
            }
            Some((&[1, ..], _)) => {
                return Err(Code::Unimplemented.because("dslens takes no compressed requests"));
            }
            _ => return Err(invalid("the request is not one gRPC message")),
        };
        let reply = self.call(method, message)?;
        Ok(grpc_reply([&[0][..], &(reply.len() as u32).to_be_bytes(), &reply].concat(), 0, ""))
    }

    fn rest(&self, project: &str, method: &str, framing: Framing, body: &[u8]) -> Result<Reply> {
        let mut letters = method.chars();
        let method: String = letters
            .next()
            .map(|first| first.to_ascii_uppercase())
            .into_iter()
            .chain(letters)
            .collect();
        // Every request has its project in the same field, and one in the body comes later and wins.
        let project_id = percent_decode_str(project).decode_utf8_lossy().into_owned();
        let start = pb::RollbackRequest { project_id, ..Default::default() }.encode_to_vec();
        if framing == Framing::Protobuf {
            return Ok(Reply::new(PROTOBUF, self.call(&method, &[&start, body].concat())?));
        }
        let json = if body.is_empty() {
            json!({})
        } else {
            serde_json::from_slice(body).map_err(invalid)?
        };
        let request = wire::json_to_bytes(&format!("{method}Request"), &json, Unknown::Refuse)?;
        let reply = self.call(&method, &[start, request].concat())?;
        Ok(Reply::new(
            "application/json",
            wire::bytes_to_json(&format!("{method}Response"), &reply)?.to_string(),
        ))
    }
}
