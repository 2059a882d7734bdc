//! The server's port: its connections, its guards and its routes. This is the only async code.
//!
//! One port takes HTTP/1.1 and HTTP/2. Connections are dealt out among a few runtimes, each with a
//! single worker. A call starts on the worker that read it, since most take less time than waking
//! another thread would. One that turns out to be long, or to have to wait, calls
//! [`stepping_aside`], and from then on runs beside the others.

use std::convert::Infallible;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use percent_encoding::percent_decode_str;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Handle, Runtime};
use tokio::sync::Semaphore;

use super::Service;
use super::framing::{self, Framing, HttpReply, MOST_REQUEST_BYTES};
use super::status::{Code, Result, invalid};
use super::transfer::TransferForm;

/// There is one for each core, up to this many.
const MOST_RUNTIMES: usize = 4;
const MOST_CONNECTIONS: usize = 512;
const MOST_STREAMS: u32 = 128;
/// How many requests may have their bodies in memory at once.
const MOST_IN_FLIGHT: usize = 256;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// This is also how long an HTTP/1.1 connection may stay idle.
const HEADER_TIMEOUT: Duration = Duration::from_secs(300);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

pub struct HttpServer {
    pub service: Arc<Service>,
    /// The web pages that may call it.
    pub origins: Vec<String>,
    /// Called for `POST /shutdown`.
    pub on_shutdown: Box<dyn Fn() + Send + Sync>,
}

/// A running server. Dropping it stops the server.
pub struct Listening {
    pub address: SocketAddr,
    runtimes: Vec<Runtime>,
}

impl Drop for Listening {
    fn drop(&mut self) {
        for runtime in self.runtimes.drain(..) {
            runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
        }
    }
}

impl HttpServer {
    pub fn listen(self, address: SocketAddr) -> io::Result<Listening> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut runtimes = Vec::new();
        for _ in 0..cores.min(MOST_RUNTIMES) {
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            runtimes.push(builder.worker_threads(1).enable_all().build()?);
        }

        let listener = runtimes[0].block_on(TcpListener::bind(address))?;
        let address = listener.local_addr()?;
        let handles = runtimes.iter().map(|runtime| runtime.handle().clone()).collect();
        runtimes[0].spawn(Arc::new(self).accept(listener, handles));
        Ok(Listening { address, runtimes })
    }

    async fn accept(self: Arc<Self>, listener: TcpListener, runtimes: Vec<Handle>) {
        let connections = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        let in_flight = Arc::new(Semaphore::new(MOST_IN_FLIGHT));
        for runtime in runtimes.iter().cycle() {
            let Ok((stream, peer)) = listener.accept().await else {
                // The process is most likely out of file descriptors, until a connection ends.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let Ok(permit) = connections.clone().try_acquire_owned() else {
                turn_away(stream);
                continue;
            };
            // A stream belongs to the runtime that made it, so it is handed over as a plain socket.
            let Ok(socket) = stream.into_std() else { continue };
            let connection = self.clone().serve_connection(socket, peer, in_flight.clone());
            runtime.spawn(async move {
                connection.await;
                drop(permit);
            });
        }
    }

    async fn serve_connection(
        self: Arc<Self>,
        socket: std::net::TcpStream,
        peer: SocketAddr,
        in_flight: Arc<Semaphore>,
    ) {
        let Ok(stream) = TcpStream::from_std(socket) else { return };
        // If this fails, small replies are only slower.
        let _ = stream.set_nodelay(true);

        let mut builder = Builder::new(TokioExecutor::new());
        builder.http1().timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
        builder.http2().max_concurrent_streams(MOST_STREAMS);

        let service = hyper::service::service_fn(move |request| {
            self.clone().respond(request, peer, in_flight.clone())
        });
        // A client that goes away, or talks nonsense, ends only its own connection.
        let _ = builder.serve_connection(TokioIo::new(stream), service).await;
    }

    async fn respond(
        self: Arc<Self>,
        request: Request<Incoming>,
        peer: SocketAddr,
        in_flight: Arc<Semaphore>,
    ) -> Result<Response<impl Body<Data = Bytes, Error = Infallible>>, Infallible> {
        let _permit = in_flight.acquire().await;
        let framing = Framing::of(request.headers());

        // Only a browser sends an origin. Any web page could otherwise read and change the data.
        let origin = request.headers().get(header::ORIGIN).cloned();
        if let Some(origin) = &origin
            && !self.origins.iter().any(|allowed| allowed == origin)
        {
            let origin = String::from_utf8_lossy(origin.as_bytes());
            self.service.refuse_page(&origin);
            let message = format!("this web page may call only with --allow-origin {origin}");
            let refusal = framing.error_reply(Code::PermissionDenied.because(message));
            return Ok(into_response(refusal, None));
        }

        let (head, body) = request.into_parts();
        let reply = match read_body(body).await {
            Ok(body) => self.route(&head, peer, framing, &body),
            Err(error) => Err(error),
        };
        let reply = reply.unwrap_or_else(|error| framing.error_reply(error));
        Ok(into_response(reply, origin))
    }

    fn route(
        &self,
        head: &Parts,
        peer: SocketAddr,
        framing: Framing,
        body: &[u8],
    ) -> Result<HttpReply> {
        let verb = &head.method;
        let path = head.uri.path();
        match (verb, path) {
            (&Method::OPTIONS, _) => return Ok(HttpReply::text("")),
            (&Method::GET, "/") => return Ok(HttpReply::text("Ok\n")),
            (&Method::POST, "/reset") => {
                self.service.reset()?;
                return Ok(HttpReply::text("Resetting...\n"));
            }
            (&Method::POST, "/shutdown") => {
                (self.on_shutdown)();
                return Ok(HttpReply::text("Shutting down...\n"));
            }
            _ => {}
        }

        if framing == Framing::Grpc {
            let method = path.strip_prefix("/google.datastore.v1.Datastore/").unwrap_or(path);
            let reply = self.service.call(method, &framing::grpc_message(&head.headers, body)?)?;
            return Ok(framing::grpc_reply(&reply));
        }
        if verb == Method::POST
            && let Some(RestPath { project, method, form }) = RestPath::parse(path)
        {
            let body = framing::inflated(body, head.headers.get(header::CONTENT_ENCODING))?;
            if method == "Import" || method == "Export" {
                require_this_machine(peer)?;
                let reply = stepping_aside(|| match method.as_str() {
                    "Import" => self.service.import(form, &project, &body),
                    _ => self.service.export(form, &project, &body),
                })?;
                return Ok(HttpReply::json(&reply));
            }
            if form == TransferForm::Datastore {
                let request = framing::rest_message(framing, &method, &project, &body)?;
                let reply = self.service.call(&method, &request)?;
                return framing::rest_reply(framing, &method, reply);
            }
        }
        Err(Code::NotFound.because(format!("dslens serves no {verb} {path}")))
    }
}

/// Runs work that may be long or may wait, while a new thread takes over the worker's other calls.
pub(super) fn stepping_aside<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(work)
}

pub(super) fn stepping_aside_if<T>(is_long: bool, work: impl FnOnce() -> T) -> T {
    if is_long { stepping_aside(work) } else { work() }
}

/// Import and export touch the disk. A server that others can reach does not do that for them.
fn require_this_machine(peer: SocketAddr) -> Result<()> {
    if peer.ip().to_canonical().is_loopback() {
        return Ok(());
    }
    Err(Code::PermissionDenied.because("import and export are served over loopback only"))
}

/// Refuses a connection at once, so that its client does not hang. A gRPC client cannot read the
/// reply, and reports the server as unavailable.
fn turn_away(stream: TcpStream) {
    let body = format!("dslens has {MOST_CONNECTIONS} connections open already\n");
    let length = body.len();
    let reply = format!(
        "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    );
    // The socket does not block, and a client that cannot take the reply still sees it close.
    let _ = stream.into_std().and_then(|mut stream| stream.write_all(reply.as_bytes()));
}

/// The parts of a path such as `/v1/projects/shop:runQuery`.
struct RestPath {
    project: String,
    /// The method as gRPC spells it, with a capital.
    method: String,
    /// The Firestore emulator has its own calls under `/emulator`.
    form: TransferForm,
}

impl RestPath {
    fn parse(path: &str) -> Option<Self> {
        // Older clients put this before the path, as `DATASTORE_EMULATOR_HOST_PATH` tells them to.
        let path = path.trim_start_matches("/datastore");
        let (form, path) = match path.strip_prefix("/emulator") {
            Some(rest) => (TransferForm::Firestore, rest),
            None => (TransferForm::Datastore, path),
        };
        let (project, method) = path.strip_prefix("/v1/projects/")?.rsplit_once(':')?;

        let mut method = method.to_owned();
        if let Some(initial) = method.get_mut(..1) {
            initial.make_ascii_uppercase();
        }
        Some(Self {
            project: percent_decode_str(project).decode_utf8_lossy().into_owned(),
            method,
            form,
        })
    }
}

async fn read_body(body: Incoming) -> Result<Bytes> {
    let whole = Limited::new(body, MOST_REQUEST_BYTES).collect();
    match tokio::time::timeout(BODY_TIMEOUT, whole).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(framing::too_large()),
        Ok(Err(cause)) => Err(invalid(cause)),
        Err(_) => Err(invalid("the request was not finished in time")),
    }
}

/// `origin` is the web page that made the call, and may read the reply.
fn into_response(
    reply: HttpReply,
    origin: Option<HeaderValue>,
) -> Response<impl Body<Data = Bytes, Error = Infallible>> {
    let HttpReply { status, content_type, body, trailers } = reply;
    let body = Full::new(Bytes::from(body)).with_trailers(async { trailers.map(Ok) });
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or_default();

    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    if let Some(origin) = origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        let allowed = HeaderValue::from_static("*, authorization");
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, allowed);
    }
    response
}

#[test]
fn only_a_caller_on_this_machine_may_touch_the_disk() {
    let peers = [("127.0.0.1:1", true), ("[::ffff:127.0.0.1]:1", true), ("192.0.2.7:1", false)];
    for (peer, is_served) in peers {
        assert_eq!(require_this_machine(peer.parse().unwrap()).is_ok(), is_served, "{peer}");
    }
}
