//! One call over HTTP, retried as <https://cloud.google.com/datastore/docs/concepts/errors> says.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value as Json;
use ureq::tls::TlsConfig;
use ureq::{Agent, RequestBuilder};

use super::target::{Endpoint, Target};
use super::token::Token;
use super::{RemoteError, Result};
use crate::formats::index_file::IndexFile;
use crate::model::Progress;
use crate::model::text::printable;

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const MAX_REPLY_BYTES: u64 = 1 << 30;
const MAX_MESSAGE_CHARS: usize = 500;

pub struct Transport {
    pub endpoint: Endpoint,
    agent: Agent,
    token: Option<Token>,
    routing: String,
    progress: Progress,
}

impl Transport {
    pub fn new(target: &Target, progress: &Progress) -> Result<Self> {
        target.check()?;
        let endpoint = Endpoint::from_env()?;
        // Deprecated for its lack of post-quantum key exchange; the alternative is a large C build.
        #[allow(deprecated)]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        // A redirect or a proxy would take a plain request, and its token, somewhere else.
        let mut config = Agent::config_builder()
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(ring).build())
            .https_only(endpoint == Endpoint::Google)
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("dslens/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_global(Some(Duration::from_secs(120)));
        if endpoint != Endpoint::Google {
            config = config.proxy(None);
        }
        let mut routing = format!("project_id={}", target.project.replace(':', "%3A"));
        if !target.database_id().is_empty() {
            routing += &format!("&database_id={}", target.database_id());
        }
        Ok(Self {
            agent: config.build().into(),
            token: Token::find(target, &endpoint)?,
            endpoint,
            routing,
            progress: progress.clone(),
        })
    }

    pub fn get(&mut self, url: &str, parameters: &[(&str, &str)]) -> Result<Json> {
        self.retrying(|this| {
            let request = this.agent.get(url);
            this.with_headers(request).query_pairs(parameters.iter().copied()).call()
        })
    }

    pub fn post(&mut self, path: &str, body: &Json) -> Result<Json> {
        let body = body.to_string();
        self.retrying(|this| {
            let request = this.with_headers(this.agent.post(this.endpoint.url(path)));
            request.content_type("application/json").send(&body)
        })
    }

    fn with_headers<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        let request = request.header("x-goog-request-params", &self.routing);
        match &self.token {
            Some(token) => request.header("authorization", token.header()),
            None => request,
        }
    }

    /// Every call is a read, so it is safe to repeat one that may have been served.
    fn retrying(
        &mut self,
        send: impl Fn(&Self) -> Result<ureq::http::Response<ureq::Body>, ureq::Error>,
    ) -> Result<Json> {
        let (mut attempts, mut had_internal, mut renewed) = (0, false, false);
        loop {
            self.progress.check()?;
            attempts += 1;
            let reply = send(self).and_then(|mut reply| {
                let body = reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
                Ok((reply.status().as_u16(), body))
            });
            let error = match reply {
                Ok((200, body)) => return parse(&body),
                Ok((code, body)) => self.refusal(code, &body, attempts),
                Err(cause) => {
                    let (host, cause) =
                        (self.endpoint.host().to_owned(), self.shown(&cause.to_string()));
                    RemoteError::Connection { host, cause, attempts }
                }
            };
            let again = match &error {
                RemoteError::Connection { .. } => true,
                RemoteError::Unauthenticated(_) if !std::mem::replace(&mut renewed, true) => {
                    self.token.as_mut().map_or(Ok(false), Token::renew)?
                }
                RemoteError::Refused { status, message, .. } => match status.as_str() {
                    "ABORTED" | "DEADLINE_EXCEEDED" | "UNAVAILABLE" => true,
                    // Waiting helps with capacity, but not with a quota that is used up.
                    "RESOURCE_EXHAUSTED" => !message.to_lowercase().contains("quota"),
                    "INTERNAL" => !std::mem::replace(&mut had_internal, true),
                    _ => false,
                },
                _ => false,
            };
            if !again || attempts == ATTEMPTS {
                return Err(error);
            }
            self.pause(attempts)?;
        }
    }

    /// Doubles each time, with jitter so that clients do not return together.
    fn pause(&self, attempts: u32) -> Result<()> {
        let share = 0.5 + (RandomState::new().hash_one(attempts) % 500) as f64 / 1000.0;
        let until = Instant::now() + (FIRST_PAUSE * (1 << (attempts - 1))).mul_f64(share);
        while Instant::now() < until {
            self.progress.check()?;
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    fn refusal(&self, code: u16, body: &[u8], attempts: u32) -> RemoteError {
        let json = parse(body).unwrap_or_default();
        let text = String::from_utf8_lossy(body);
        let message = json["error"]["message"].as_str().unwrap_or(text.trim());
        let status =
            json["error"]["status"].as_str().map_or_else(|| status_of(code), |it| self.shown(it));
        if status == "UNAUTHENTICATED" {
            RemoteError::Unauthenticated(self.shown(message))
        } else if message.contains("no matching index found") {
            let recommended = IndexFile::parse(message).ok().and_then(|mut it| it.indexes.pop());
            RemoteError::MissingIndex { recommended }
        } else {
            RemoteError::Refused { status, message: self.shown(message), attempts }
        }
    }

    /// A server's words, made fit for a terminal and a log.
    fn shown(&self, text: &str) -> String {
        let text = self.token.as_ref().map_or_else(|| text.to_owned(), |token| token.hide_in(text));
        printable(&text).chars().take(MAX_MESSAGE_CHARS).collect()
    }
}

fn parse(body: &[u8]) -> Result<Json> {
    let json = serde_json::from_slice(body).ok().filter(Json::is_object);
    json.ok_or_else(|| RemoteError::Reply("it is not a JSON object".to_owned()))
}

/// For a reply from something in between, which has no status of Google's.
fn status_of(code: u16) -> String {
    match code {
        401 => "UNAUTHENTICATED",
        403 => "PERMISSION_DENIED",
        404 => "NOT_FOUND",
        429 => "RESOURCE_EXHAUSTED",
        500 => "INTERNAL",
        501 => "UNIMPLEMENTED",
        502 | 503 => "UNAVAILABLE",
        504 => "DEADLINE_EXCEEDED",
        _ => return format!("HTTP {code}"),
    }
    .to_owned()
}
