//! One call over HTTP, retried as <https://cloud.google.com/datastore/docs/concepts/errors> says.
//!
//! Every call is a read, so it is safe to repeat one that may have been served.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value as Json;
use ureq::http::Response;
use ureq::tls::TlsConfig;
use ureq::{Agent, Body, RequestBuilder};

use super::target::{Endpoint, Target};
use super::token::AccessToken;
use super::{RemoteError, Result};
use crate::formats::index_file::IndexFile;
use crate::model::Progress;
use crate::model::text::printable;

const MOST_ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const MAX_REPLY_BYTES: u64 = 1 << 30;
const MAX_MESSAGE_CHARS: usize = 500;

pub struct Transport {
    pub endpoint: Endpoint,
    agent: Agent,
    token: Option<AccessToken>,
    /// The header by which Google routes a request to its database.
    routing: String,
    progress: Progress,
}

/// The attempts at one call so far. An internal error and a refused token each get only one retry.
#[derive(Default)]
struct Attempts {
    count: u32,
    had_internal_error: bool,
    has_renewed_token: bool,
}

impl Transport {
    pub fn new(target: &Target, progress: &Progress) -> Result<Self> {
        target.check()?;
        let endpoint = Endpoint::of(target)?;

        let mut routing = format!("project_id={}", target.project.replace(':', "%3A"));
        if !target.database_id().is_empty() {
            routing += &format!("&database_id={}", target.database_id());
        }
        Ok(Self {
            agent: agent_for(&endpoint),
            token: AccessToken::find(target, &endpoint)?,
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

    fn retrying(
        &mut self,
        send: impl Fn(&Self) -> Result<Response<Body>, ureq::Error>,
    ) -> Result<Json> {
        let mut attempts = Attempts::default();
        loop {
            self.progress.check()?;
            attempts.count += 1;
            let error = match send(self).and_then(read_whole) {
                Ok((200, body)) => return parse(&body),
                Ok((code, body)) => self.refusal(code, &body, attempts.count),
                Err(cause) => RemoteError::Connection {
                    host: self.endpoint.host(),
                    cause: self.fit_to_show(&cause.to_string()),
                    attempts: attempts.count,
                },
            };

            if !self.prepare_retry(&error, &mut attempts)? || attempts.count == MOST_ATTEMPTS {
                return Err(error);
            }
            self.pause(attempts.count)?;
        }
    }

    /// Says whether another attempt could succeed, and gets a new token if that is what it needs.
    fn prepare_retry(&mut self, error: &RemoteError, attempts: &mut Attempts) -> Result<bool> {
        match error {
            RemoteError::Connection { .. } => Ok(true),
            RemoteError::Unauthenticated(_) if !attempts.has_renewed_token => {
                attempts.has_renewed_token = true;
                match &mut self.token {
                    Some(token) => token.renew(),
                    None => Ok(false),
                }
            }
            RemoteError::Refused { status, message, .. } => match status.as_str() {
                "ABORTED" | "DEADLINE_EXCEEDED" | "UNAVAILABLE" => Ok(true),
                // Waiting helps with capacity, but not with a quota that is used up.
                "RESOURCE_EXHAUSTED" => Ok(!message.to_lowercase().contains("quota")),
                "INTERNAL" if !attempts.had_internal_error => {
                    attempts.had_internal_error = true;
                    Ok(true)
                }
                _ => Ok(false),
            },
            _ => Ok(false),
        }
    }

    /// The pause doubles each time. It is cut by a random share so that clients do not return
    /// together, and it can be cancelled.
    fn pause(&self, attempts: u32) -> Result<()> {
        let longest = FIRST_PAUSE * 2u32.pow(attempts - 1);
        let until = Instant::now() + longest.mul_f64(0.5 + fastrand::f64() / 2.0);
        while Instant::now() < until {
            self.progress.check()?;
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    /// Turns a reply whose HTTP status is not 200 into an error.
    fn refusal(&self, code: u16, body: &[u8], attempts: u32) -> RemoteError {
        let json = parse(body).unwrap_or_default();
        let text = String::from_utf8_lossy(body);
        let message = json["error"]["message"].as_str().unwrap_or(text.trim());
        let status = match json["error"]["status"].as_str() {
            Some(status) => self.fit_to_show(status),
            None => status_of(code),
        };

        if status == "UNAUTHENTICATED" {
            RemoteError::Unauthenticated(self.fit_to_show(message))
        } else if message.contains("no matching index found") {
            let recommended = IndexFile::parse(message).ok().and_then(|mut it| it.indexes.pop());
            RemoteError::MissingIndex { recommended }
        } else {
            RemoteError::Refused { status, message: self.fit_to_show(message), attempts }
        }
    }

    /// Makes a server's words fit for a terminal and a log.
    pub fn fit_to_show(&self, text: &str) -> String {
        let text = match &self.token {
            Some(token) => token.hide_in(text),
            None => text.to_owned(),
        };
        printable(&text).chars().take(MAX_MESSAGE_CHARS).collect()
    }
}

fn agent_for(endpoint: &Endpoint) -> Agent {
    // It is deprecated for its lack of post-quantum key exchange. The alternative is a large C build.
    #[allow(deprecated)]
    let ring = Arc::new(rustls::crypto::ring::default_provider());

    // A redirect or a proxy would take a plain request, and its token, somewhere else.
    let mut config = Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(ring).build())
        .https_only(endpoint.is_google())
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("dslens/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(Duration::from_secs(10)))
        .timeout_global(Some(Duration::from_secs(120)));
    if !endpoint.is_google() {
        config = config.proxy(None);
    }
    config.build().into()
}

/// Gives the HTTP status and the body.
fn read_whole(mut response: Response<Body>) -> Result<(u16, Vec<u8>), ureq::Error> {
    let body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
    Ok((response.status().as_u16(), body))
}

fn parse(body: &[u8]) -> Result<Json> {
    match serde_json::from_slice(body) {
        Ok(json @ Json::Object(_)) => Ok(json),
        _ => Err(RemoteError::reply("it is not a JSON object")),
    }
}

/// Gives a status to a reply from something in between, which has none of Google's.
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
