//! A position in JSON text, and what can be wrong there.

/// Why a text is not JSON that can be hashed.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at byte {}", place + 1)]
pub struct Error {
    problem: &'static str,
    place: usize,
}

pub(super) struct Input<'a> {
    pub json: &'a str,
    pub place: usize,
}

impl Input<'_> {
    /// The next byte that is not white space, or 0 at the end.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.json.as_bytes().get(self.place) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.place += 1,
                byte => return byte.copied().unwrap_or(0),
            }
        }
    }

    #[inline]
    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.place += usize::from(found);
        found
    }

    pub fn rest(&self) -> &[u8] {
        &self.json.as_bytes()[self.place..]
    }

    #[cold]
    pub fn fail<T>(&self, problem: &'static str) -> Result<T, Error> {
        let problem = if self.place >= self.json.len() {
            "the JSON is cut off"
        } else {
            problem
        };
        Err(Error {
            problem,
            place: self.place,
        })
    }
}
