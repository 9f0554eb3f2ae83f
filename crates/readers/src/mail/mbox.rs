//! Splits a file into messages.
//!
//! Writers disagree on what follows `From `, and some do not escape it in a body. So a separator is
//! known by the header block after it.

use std::collections::VecDeque;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Failure, Result};

const LARGEST_MESSAGE: usize = 512 << 20;
const USUAL_HEADERS: [&str; 8] = [
    "from",
    "to",
    "date",
    "subject",
    "message-id",
    "received",
    "return-path",
    "content-type",
];

/// The raw messages of an mbox, or the one message of any other mail file.
pub(super) struct Messages<R> {
    input: R,
    path: PathBuf,
    /// Lines that were looked at, and are still to be taken.
    ahead: VecDeque<Vec<u8>>,
    /// `None` until the first line shows whether this is an mbox or a single message.
    is_mbox: Option<bool>,
}

impl<R: BufRead> Messages<R> {
    pub fn new(input: R, path: &Path) -> Self {
        Self {
            input,
            path: path.into(),
            ahead: VecDeque::new(),
            is_mbox: None,
        }
    }

    /// Appends a line, with LF for CRLF. Says whether there was one.
    fn read_line(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let count = self
            .input
            .by_ref()
            .take(LARGEST_MESSAGE as u64)
            .read_until(b'\n', into)
            .at(&self.path)?;
        if count > 1 && into.ends_with(b"\r\n") {
            into.swap_remove(into.len() - 2);
        }
        if into.len() >= LARGEST_MESSAGE {
            return Err("a message is over 512 MiB").at(&self.path);
        }
        Ok(count > 0)
    }

    fn peek(&mut self, index: usize) -> Result<&[u8]> {
        while self.ahead.len() <= index {
            let mut line = Vec::new();
            if !self.read_line(&mut line)? {
                return Ok(&[]);
            }
            self.ahead.push_back(line);
        }
        Ok(&self.ahead[index])
    }

    /// How many header lines come next, if a usual one is among them.
    fn headers_ahead(&mut self) -> Result<usize> {
        let mut count = 0;
        let mut has_usual = false;
        for index in 0..1000 {
            let line = self.peek(index)?;
            let name = memchr::memchr(b':', line)
                .map(|end| &line[..end])
                .filter(|name| name.iter().all(u8::is_ascii_graphic));
            match name {
                Some(name) => {
                    has_usual |= USUAL_HEADERS
                        .iter()
                        .any(|usual| name.eq_ignore_ascii_case(usual.as_bytes()))
                }
                None if index > 0 && matches!(line, [b' ' | b'\t', ..]) => continue,
                None => break,
            }
            count += 1;
            if has_usual && count > 1 {
                break;
            }
        }
        Ok(if has_usual { count } else { 0 })
    }

    /// For a file whose name does not say.
    pub fn look_like_mail(mut self) -> Result<bool> {
        self.skip_blank_lines()?;
        if is_from_line(self.peek(0)?) {
            self.ahead.pop_front();
        }
        Ok(self.headers_ahead()? > 1)
    }

    fn skip_blank_lines(&mut self) -> Result<()> {
        while matches!(self.peek(0)?, line @ [_, ..] if line.trim_ascii().is_empty()) {
            self.ahead.pop_front();
        }
        Ok(())
    }

    /// Checks how the file begins, and says whether it is an mbox.
    fn start(&mut self) -> Result<bool> {
        self.skip_blank_lines()?;
        if self.peek(0)?.starts_with(b"PK\x03\x04") {
            return Err("this is a zip; unpack it, and give the mbox or the folder in it")
                .at(&self.path);
        }
        if self.peek(0)?.trim_ascii().contains(&b'\r') {
            return Err("its lines end in CR alone; save it with LF or CRLF").at(&self.path);
        }
        let is_mbox = is_from_line(self.peek(0)?);
        if is_mbox {
            self.ahead.pop_front();
        } else if !self.peek(0)?.is_empty() && self.headers_ahead()? == 0 {
            let failure = Failure::new(format!(
                "{}:1: this is not mail: it begins with neither `From ` nor a header",
                self.path.display()
            ));
            return Err(failure.hint("Give an mbox, a Maildir, or .eml files"));
        }
        Ok(*self.is_mbox.insert(is_mbox))
    }

    fn read(&mut self) -> Result<Option<Vec<u8>>> {
        let is_mbox = self.is_mbox.map_or_else(|| self.start(), Ok)?;
        let mut message = Vec::with_capacity(4096);
        loop {
            let start = message.len();
            match self.ahead.pop_front() {
                Some(line) => message.extend(line),
                None if self.read_line(&mut message)? => {}
                None => break,
            }
            let line = &message[start..];
            if is_mbox && is_from_line(line) && self.is_separator(line, &message[..start])? {
                message.truncate(start);
                // A separator with nothing after it is no message, and not the end of the file.
                if !message.trim_ascii().is_empty() {
                    break;
                }
                message.clear();
            } else if is_mbox && is_escaped_from_line(line) {
                message.remove(start);
            }
        }
        Ok(Some(message).filter(|message| !message.trim_ascii().is_empty()))
    }

    /// Whether a line that begins with `From` starts the next message.
    fn is_separator(&mut self, line: &[u8], text_before: &[u8]) -> Result<bool> {
        let has_time = line
            .array_windows()
            .any(|part| matches!(part, [b'0'..=b'9', b':', _, _, b':', b'0'..=b'9']));
        if has_time {
            return Ok(self.headers_ahead()? > 0);
        }
        // With no time it must be bare, or an address alone; more words are a sentence.
        let is_bare = text_before.ends_with(b"\n\n") && !line[4..].trim_ascii().contains(&b' ');
        Ok(is_bare && self.headers_ahead()? > 1)
    }
}

/// `>From `, `>>From ` and so on.
fn is_escaped_from_line(line: &[u8]) -> bool {
    let quotes = line.iter().take_while(|byte| **byte == b'>').count();
    quotes > 0 && line[quotes..].starts_with(b"From ")
}

fn is_from_line(line: &[u8]) -> bool {
    line.starts_with(b"From ") || line == b"From\n"
}

impl<R: BufRead> Iterator for Messages<R> {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
