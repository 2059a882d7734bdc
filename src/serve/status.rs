//! The API's errors, and how the rest of the crate's errors become them.

use crate::engine::{Judged, Verdict};
use crate::error::{Cause, Error, ErrorKind};
use crate::formats::index_file::yaml_item;
use crate::store::{Precondition, StoreError};
use crate::wire::Malformed;

/// The kind of an error. Each has the number that gRPC gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    InvalidArgument = 3,
    NotFound = 5,
    AlreadyExists = 6,
    PermissionDenied = 7,
    ResourceExhausted = 8,
    FailedPrecondition = 9,
    Aborted = 10,
    Unimplemented = 12,
    Internal = 13,
    Unavailable = 14,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub code: Code,
    pub message: String,
}

pub type Result<T, E = Status> = std::result::Result<T, E>;

impl Code {
    pub fn because(self, message: impl ToString) -> Status {
        Status { code: self, message: message.to_string() }
    }

    /// Gives the code's name, and the HTTP status that goes with it.
    pub fn for_http(self) -> (&'static str, u16) {
        match self {
            Self::InvalidArgument => ("INVALID_ARGUMENT", 400),
            Self::NotFound => ("NOT_FOUND", 404),
            Self::AlreadyExists => ("ALREADY_EXISTS", 409),
            Self::PermissionDenied => ("PERMISSION_DENIED", 403),
            Self::ResourceExhausted => ("RESOURCE_EXHAUSTED", 429),
            Self::FailedPrecondition => ("FAILED_PRECONDITION", 400),
            Self::Aborted => ("ABORTED", 409),
            Self::Unimplemented => ("UNIMPLEMENTED", 501),
            Self::Internal => ("INTERNAL", 500),
            Self::Unavailable => ("UNAVAILABLE", 503),
        }
    }
}

pub fn invalid(message: impl ToString) -> Status {
    Code::InvalidArgument.because(message)
}

/// Fails with `INVALID_ARGUMENT` unless the condition holds.
pub fn require(holds: bool, message: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(invalid(message)) }
}

impl Status {
    /// Says why a query is refused, in production's words where they are known.
    pub fn of_refusal(judged: &Judged) -> Self {
        if judged.verdict() == Verdict::NeedsIndex {
            let items: String = judged.missing_indexes().iter().map(yaml_item).collect();
            return Code::FailedPrecondition
                .because(format!("no matching index found. recommended index is:\n{items}"));
        }
        let Some(first) = judged.diagnostics.iter().find(|it| it.is_error()) else {
            return invalid("the query cannot be run");
        };
        match &first.verbatim {
            Some(words) => invalid(words),
            None => invalid(format!("{} (dslens rules {})", first.message, first.rule.id)),
        }
    }
}

impl From<Malformed> for Status {
    fn from(cause: Malformed) -> Self {
        invalid(cause)
    }
}

impl From<StoreError> for Status {
    fn from(error: StoreError) -> Self {
        Error::from(error).into()
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        if let Cause::Store(StoreError::Unmet { key, needed, .. }) = error.cause() {
            return match needed {
                Precondition::Absent => {
                    Code::AlreadyExists.because(format!("entity already exists: {key}"))
                }
                Precondition::Present => {
                    Code::NotFound.because(format!("no entity to update: {key}"))
                }
                _ => Code::FailedPrecondition.because(error),
            };
        }
        match error.kind() {
            ErrorKind::Input | ErrorKind::Limit | ErrorKind::Usage => invalid(error),
            ErrorKind::Busy => Code::Unavailable.because(error),
            _ => Code::Internal.because(error),
        }
    }
}
