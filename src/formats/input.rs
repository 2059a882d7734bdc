//! Bytes and text from a file, standard input or the binary itself.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{FormatError, Place, Result};
use crate::model::Progress;

/// The limit on index, recipe and query files, which are read whole.
const MAX_TEXT_BYTES: u64 = 16 << 20;
const BUFFER_BYTES: usize = 1 << 16;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Something that can be read more than once, as inferring types needs.
pub struct Input {
    pub name: String,
    content: Content,
}

enum Content {
    File(PathBuf),
    /// A temporary copy of what came through a pipe.
    Spooled(File),
    Embedded(&'static [u8]),
}

impl Content {
    fn at(path: &Path) -> io::Result<Self> {
        if path.is_file() {
            Ok(Self::File(path.to_owned()))
        } else {
            Self::spool(File::open(path)?)
        }
    }

    fn spool(mut pipe: impl Read) -> io::Result<Self> {
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut pipe, &mut copy)?;
        Ok(Self::Spooled(copy))
    }
}

/// Reports the bytes that pass through it, and fails once the work is cancelled.
struct Metered<R> {
    inner: R,
    progress: Progress,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.inner.read(buffer)?;
        self.progress.advance(len as u64).map_err(io::Error::other)?;
        Ok(len)
    }
}

impl Input {
    /// `-` is standard input. It and any other pipe are copied to a temporary file.
    pub fn at(path: &Path) -> Result<Self> {
        let (name, content) = if path == Path::new("-") {
            ("stdin".to_owned(), Content::spool(io::stdin()))
        } else {
            (path.display().to_string(), Content::at(path))
        };
        let content = content.map_err(|error| FormatError::from(error).in_file(&name))?;
        Ok(Self { name, content })
    }

    pub fn embedded(name: &str, bytes: &'static [u8]) -> Self {
        Self { name: name.to_owned(), content: Content::Embedded(bytes) }
    }

    /// The file's path. There is none for a pipe, or for what the binary holds.
    pub fn path(&self) -> Option<&Path> {
        match &self.content {
            Content::File(path) => Some(path),
            Content::Spooled(_) | Content::Embedded(_) => None,
        }
    }

    pub fn size(&self) -> u64 {
        match &self.content {
            Content::File(path) => path.metadata().map_or(0, |metadata| metadata.len()),
            Content::Spooled(file) => file.metadata().map_or(0, |metadata| metadata.len()),
            Content::Embedded(bytes) => bytes.len() as u64,
        }
    }

    /// The file's name without its folder and without `.gz`, as (stem, lower-case extension).
    pub fn stem_and_extension(&self) -> (&str, String) {
        let name = self.name.rsplit(['/', std::path::MAIN_SEPARATOR]).next().unwrap_or_default();
        let name = name.strip_suffix(".gz").unwrap_or(name);
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        (stem, extension.to_ascii_lowercase())
    }

    /// Reads the bytes from the start, decompressing them if they are gzip.
    pub fn bytes(&self, progress: &Progress) -> io::Result<Box<dyn BufRead + '_>> {
        let raw: Box<dyn Read> = match &self.content {
            Content::File(path) => Box::new(File::open(path)?),
            Content::Spooled(file) => {
                let mut file = file;
                file.rewind()?;
                Box::new(file)
            }
            Content::Embedded(bytes) => Box::new(*bytes),
        };
        let metered = Metered { inner: raw, progress: progress.clone() };
        let mut raw = BufReader::with_capacity(BUFFER_BYTES, metered);
        if raw.fill_buf()?.starts_with(&GZIP_MAGIC) {
            return Ok(Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(raw))));
        }
        Ok(Box::new(raw))
    }

    /// Reads the bytes as UTF-8, converting them if a byte order mark or `encoding` says from what.
    /// Otherwise they pass unchanged, for the reader to check.
    pub fn text(
        &self,
        encoding: Option<&'static Encoding>,
        progress: &Progress,
    ) -> io::Result<impl BufRead + '_> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(BufReader::with_capacity(BUFFER_BYTES, decoder.build(self.bytes(progress)?)))
    }

    /// The first `limit` bytes that [`Self::text`] gives.
    pub fn read_at_most(&self, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.text(None, &Progress::default())?.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The first few thousand characters, which are enough to tell what kind of file it is.
    pub(super) fn start(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read_at_most(16 << 10)?).into_owned())
    }

    /// The whole text, which must be UTF-8 or have a byte order mark.
    pub fn read_text(&self) -> Result<String> {
        self.whole_text().map_err(|error| error.in_file(&self.name))
    }

    fn whole_text(&self) -> Result<String> {
        // The extra byte tells a file that is over the limit from one that just reaches it.
        let bytes = self.read_at_most(MAX_TEXT_BYTES + 1)?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(Place::File.fault("the file is over the limit of 16 MiB"));
        }
        String::from_utf8(bytes).map_err(|invalid| {
            let readable = String::from_utf8_lossy(invalid.as_bytes());
            let place = Place::in_text(&readable, invalid.utf8_error().valid_up_to());
            place.fault("this is not UTF-8; save the file as UTF-8")
        })
    }
}

pub fn read_text(path: &Path) -> Result<String> {
    Input::at(path)?.read_text()
}
