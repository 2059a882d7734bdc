//! The one way to write a user's file.
//!
//! An [`Outputs`] is a set of files that are written together. Each is first drafted beside its
//! target, and the drafts are renamed into place only when all are ready. So a file is never half
//! written, and if one file of the set is refused, none is written.
//!
//! | What is at the target | What happens |
//! |---|---|
//! | Nothing, or an empty file | It is written |
//! | A file that dslens generated, and that nobody has edited since | It is replaced |
//! | Any other file | It is refused, unless the user has said to replace it |
//! | One of the command's own inputs | It is always refused |
//! | Anything, when the result is empty | It is always refused |
//!
//! An edit is different, because it starts from the file's own text. It is refused only if the
//! file changes between being read and being written.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use same_file::is_same_file;
use tempfile::NamedTempFile;

use super::stamp::{self, Authorship};
use super::{FormatError, Place};
use crate::model::text::joined;

/// Why a file was not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    #[error("is there already, and dslens did not generate it")]
    NotGenerated,
    #[error("has been edited since dslens generated it")]
    Edited,
    #[error("is one of this command's inputs")]
    Input,
    #[error("has content, and the new result is empty")]
    EmptyResult,
    #[error("changed while dslens was editing it")]
    ChangedMeanwhile,
}

/// The files of a set that may not be written. None of the set was written.
#[derive(Debug, thiserror::Error)]
#[error("nothing was written, because {}", self.reasons())]
pub struct RefusedFiles(pub Vec<(PathBuf, Objection)>);

impl RefusedFiles {
    /// Whether the user can overrule every objection.
    pub fn can_be_forced(&self) -> bool {
        self.0.iter().all(|(_, objection)| objection.can_be_forced())
    }

    fn reasons(&self) -> String {
        let reasons =
            self.0.iter().map(|(path, objection)| format!("{} {objection}", path.display()));
        joined(reasons, ";\nand ")
    }
}

impl Objection {
    fn can_be_forced(self) -> bool {
        matches!(self, Self::NotGenerated | Self::Edited)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    #[error(transparent)]
    Refused(#[from] RefusedFiles),
    #[error(transparent)]
    Failed(#[from] FormatError),
}

/// What may be done to a file that dslens did not generate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overwrite {
    #[default]
    Refuse,
    /// The user has said so, with `--force` or by answering a question.
    Replace,
}

/// Whether a result has anything in it. A header or a comment alone is still empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fullness {
    Empty,
    Full,
}

impl Fullness {
    pub fn of_count(count: u64) -> Self {
        if count == 0 { Self::Empty } else { Self::Full }
    }
}

/// A set of files that are written together, or not at all.
#[derive(Default)]
pub struct Outputs {
    overwrite: Overwrite,
    inputs: Vec<PathBuf>,
    found_inputs: Vec<PathBuf>,
    drafts: Vec<DraftFile>,
    refused: Vec<(PathBuf, Objection)>,
}

struct DraftFile {
    /// The path as the user gave it, for messages.
    path: PathBuf,
    /// The same path with its symbolic links followed, so that a link stays a link.
    target: PathBuf,
    file: NamedTempFile,
    /// For an edit, the text that it started from.
    edited_from: Option<String>,
}

impl Outputs {
    /// `inputs` are the files that the command reads, under any of their names.
    pub fn new(overwrite: Overwrite, inputs: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { overwrite, inputs: inputs.into_iter().collect(), ..Self::default() }
    }

    /// Adds inputs that the command found in a folder. Those that dslens generated are left out,
    /// because a command that writes into the folder that it reads must work a second time.
    pub fn also_reading(mut self, found: impl IntoIterator<Item = PathBuf>) -> Self {
        self.found_inputs.extend(found);
        self
    }

    /// Says now whether `path` could be replaced later, so that long work is not done in vain.
    pub fn check(&self, path: &Path) -> Result<(), OutputError> {
        if let Some(objection) = self.objection_to_replacing(path) {
            return Err(RefusedFiles(vec![(path.to_owned(), objection)]).into());
        }
        // Making a draft shows that the folder can be written to. Dropping it deletes it.
        DraftFile::beside(path)?;
        Ok(())
    }

    /// Adds a text file, with a stamp by which a later run knows that it may replace it.
    pub fn generate(
        &mut self,
        path: &Path,
        text: &str,
        fullness: Fullness,
    ) -> Result<(), FormatError> {
        self.stream(path, |out| {
            out.write_all(stamp::stamped(path, text).as_bytes()).map_err(fault_in(path))?;
            Ok(fullness)
        })
    }

    /// Adds a file that is too large to hold in memory, or whose format has no room for a stamp.
    pub fn stream<E: From<FormatError>>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<Fullness, E>,
    ) -> Result<(), E> {
        self.fill(path, |draft| {
            let mut out = BufWriter::new(File::create(draft).map_err(fault_in(path))?);
            let fullness = write(&mut out)?;
            out.flush().map_err(fault_in(path))?;
            Ok(fullness)
        })
    }

    /// Adds a file that `fill` writes by its path. That path is an empty draft, and not the target.
    pub fn fill<E: From<FormatError>>(
        &mut self,
        path: &Path,
        fill: impl FnOnce(&Path) -> Result<Fullness, E>,
    ) -> Result<(), E> {
        if let Some(objection) = self.objection_to_replacing(path) {
            self.refused.push((path.to_owned(), objection));
            return Ok(());
        }
        let draft = DraftFile::beside(path)?;
        let fullness = fill(draft.file.path())?;
        if fullness == Fullness::Empty && has_content(path) {
            self.refused.push((path.to_owned(), Objection::EmptyResult));
        } else {
            self.drafts.push(draft);
        }
        Ok(())
    }

    /// Adds an edit of a text file. `edit` gets the file's text, which is empty if there is no
    /// file, and must keep all of it that the user would want.
    pub fn edit(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&str) -> Result<String, FormatError>,
    ) -> Result<(), FormatError> {
        let old = text_to_edit(path)?;
        let new = edit(&old).map_err(|error| error.in_file(path.display()))?;
        if new == old {
            return Ok(());
        }
        let mut draft = DraftFile::beside(path)?;
        draft.file.write_all(new.as_bytes()).map_err(fault_in(path))?;
        draft.edited_from = Some(old);
        self.drafts.push(draft);
        Ok(())
    }

    /// The paths of the files that committing would write.
    pub fn drafted(&self) -> Vec<PathBuf> {
        self.drafts.iter().map(|draft| draft.path.clone()).collect()
    }

    /// Puts every file in its place, and returns the paths of those that were written.
    pub fn commit(mut self) -> Result<Vec<PathBuf>, OutputError> {
        for draft in &self.drafts {
            draft.file.as_file().sync_all().map_err(fault_in(&draft.path))?;
        }
        // Drafting can take a while, so each target is looked at once more.
        for draft in &self.drafts {
            let objection = match &draft.edited_from {
                Some(old) if text_to_edit(&draft.path)? == *old => None,
                Some(_) => Some(Objection::ChangedMeanwhile),
                None => self.objection_to_replacing(&draft.path),
            };
            if let Some(objection) = objection {
                self.refused.push((draft.path.clone(), objection));
            }
        }
        if !self.refused.is_empty() {
            return Err(RefusedFiles(self.refused).into());
        }

        let mut written = Vec::new();
        for draft in self.drafts {
            let renamed = draft.file.persist(&draft.target);
            renamed.map_err(|failure| failure.error).map_err(fault_in(&draft.path))?;
            written.push(draft.path);
        }
        Ok(written)
    }

    fn objection_to_replacing(&self, path: &Path) -> Option<Objection> {
        if !path.is_file() {
            return None;
        }
        let is_this_file = |input: &PathBuf| {
            // Opening a pipe to compare it would block.
            input.is_file() && is_same_file(input, path).unwrap_or(false)
        };
        if self.inputs.iter().any(is_this_file) {
            return Some(Objection::Input);
        }
        if !has_content(path) {
            return None;
        }
        match stamp::authorship(path) {
            Authorship::Generated => None,
            _ if self.found_inputs.iter().any(is_this_file) => Some(Objection::Input),
            _ if self.overwrite == Overwrite::Replace => None,
            Authorship::Edited => Some(Objection::Edited),
            Authorship::Unknown => Some(Objection::NotGenerated),
        }
    }
}

impl DraftFile {
    /// Makes an empty draft in the target's folder, where renaming it is atomic.
    fn beside(path: &Path) -> Result<Self, FormatError> {
        let target = path.canonicalize().or_else(|_| std::path::absolute(path));
        let target = target.map_err(fault_in(path))?;
        let existing = target.metadata().ok();
        if existing.as_ref().is_some_and(|it| it.permissions().readonly() || !it.is_file()) {
            let fault = Place::File.fault("it is read-only, or not a plain file");
            return Err(fault.in_file(path.display()));
        }
        let folder = target.parent().unwrap_or(&target);
        if !folder.is_dir() {
            let fault = Place::File.fault(format!("there is no folder {}", folder.display()));
            return Err(fault.in_file(path.display()));
        }

        // A file that `tempfile` made itself could be read by its owner alone.
        let file =
            tempfile::Builder::new().prefix(".dslens").make_in(folder, |it| File::create_new(it));
        let file = file.map_err(fault_in(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions()).map_err(fault_in(path))?;
        }
        Ok(Self { path: path.to_owned(), target, file, edited_from: None })
    }
}

/// Makes a folder for files to be written into, if it is not there.
pub fn make_folder(folder: &Path) -> Result<(), FormatError> {
    std::fs::create_dir_all(folder).map_err(fault_in(folder))
}

/// Whether there is a file here with anything in it.
pub fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.len() > 0)
}

/// The file's text exactly as it is stored, or nothing if there is no file.
pub fn text_to_edit(path: &Path) -> Result<String, FormatError> {
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(text),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            let fault = Place::File.fault("only a UTF-8 file can be edited; save it as UTF-8");
            Err(fault.in_file(path.display()))
        }
        Err(error) => Err(fault_in(path)(error)),
    }
}

fn fault_in(path: &Path) -> impl Fn(io::Error) -> FormatError {
    move |error| FormatError::from(error).in_file(path.display())
}

#[cfg(test)]
mod tests {
    use std::fs::{read_to_string, write};

    use super::*;

    fn objections(outcome: Result<Vec<PathBuf>, OutputError>) -> Vec<Objection> {
        match outcome {
            Ok(_) => Vec::new(),
            Err(OutputError::Refused(refused)) => refused.0.iter().map(|it| it.1).collect(),
            Err(OutputError::Failed(error)) => panic!("{error}"),
        }
    }

    fn generate(mut outputs: Outputs, path: &Path, text: &str) -> Vec<Objection> {
        outputs.generate(path, text, Fullness::of_count(text.len() as u64)).unwrap();
        objections(outputs.commit())
    }

    fn forced() -> Outputs {
        Outputs::new(Overwrite::Replace, [])
    }

    #[test]
    fn only_a_generated_file_that_nobody_edited_is_replaced_unasked() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("recipes.py");
        write(&path, "mine = 1\n").unwrap();
        assert_eq!(generate(Outputs::default(), &path, "a = 1\n"), [Objection::NotGenerated]);
        assert_eq!(read_to_string(&path).unwrap(), "mine = 1\n");

        assert_eq!(generate(forced(), &path, "a = 1\n"), []);
        assert_eq!(generate(Outputs::default(), &path, "a = 2\n"), []);
        let generated = read_to_string(&path).unwrap();
        assert!(generated.ends_with("a = 2\n"));

        write(&path, generated + "b = 3\n").unwrap();
        assert_eq!(generate(Outputs::default(), &path, "a = 4\n"), [Objection::Edited]);
    }

    #[test]
    fn force_replaces_no_input_and_empties_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("q.gql");
        let other_name = folder.path().join("link.gql");
        write(&path, "mine").unwrap();
        std::fs::hard_link(&path, &other_name).unwrap();

        let reading_it = Outputs::new(Overwrite::Replace, [other_name]);
        assert_eq!(generate(reading_it, &path, "new"), [Objection::Input]);
        assert_eq!(generate(forced(), &path, ""), [Objection::EmptyResult]);
        assert_eq!(read_to_string(&path).unwrap(), "mine");
    }

    #[test]
    fn a_set_with_one_refused_file_writes_none_and_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let [new, edited, theirs] = ["a.py", "b.yaml", "c.py"].map(|it| folder.path().join(it));
        write(&edited, "old").unwrap();
        write(&theirs, "theirs").unwrap();

        let mut outputs = Outputs::default();
        outputs.generate(&new, "a", Fullness::Full).unwrap();
        outputs.edit(&edited, |old| Ok(format!("{old} and more"))).unwrap();
        outputs.generate(&theirs, "c", Fullness::Full).unwrap();
        assert_eq!(objections(outputs.commit()), [Objection::NotGenerated]);
        assert_eq!(read_to_string(&edited).unwrap(), "old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }

    #[test]
    fn a_file_that_changes_after_it_was_drafted_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [new, edited] = ["a.py", "b.yaml"].map(|name| folder.path().join(name));
        let mut outputs = Outputs::default();
        outputs.generate(&new, "a", Fullness::Full).unwrap();
        outputs.edit(&edited, |_| Ok("ours".to_owned())).unwrap();
        write(&new, "theirs").unwrap();
        write(&edited, "theirs").unwrap();
        let expected = [Objection::NotGenerated, Objection::ChangedMeanwhile];
        assert_eq!(objections(outputs.commit()), expected);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_stays_a_link_and_permissions_are_kept() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["a.py", "link.py"].map(|name| folder.path().join(name));
        write(&file, "old").unwrap();
        std::fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();

        assert_eq!(generate(forced(), &link, "new\n"), []);
        assert!(link.is_symlink() && read_to_string(&file).unwrap().ends_with("new\n"));
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}
