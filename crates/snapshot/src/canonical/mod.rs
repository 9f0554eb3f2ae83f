//! The one text of a JSON value that is hashed: RFC 8785, as the manifest format applies it.
//!
//! JSON goes straight to canonical text, with no tree in between. A general parser would also lose
//! what the format keeps: unpaired surrogates, and the digits of large integers.

mod input;
mod number;
mod string;
#[cfg(test)]
mod tests;

use std::ops::Range;

use headwater_core::Digest;
pub use input::Error;
use input::Input;
pub(crate) use string::unescape;

const DEEPEST: usize = 256;

/// Turns JSON into its canonical text. It holds buffers that one value after another reuses.
#[derive(Default)]
pub struct Canonicalizer {
    text: Vec<u8>,
    spare: Vec<u8>,
    /// The members of every object that is open.
    members: Vec<Member>,
}

/// Where `"key":value` lies in the canonical text.
#[derive(Clone, Copy)]
struct Member {
    start: usize,
    colon: usize,
    end: usize,
    /// The key's first bytes, which settle most comparisons; 0 if bytes do not give its order.
    rank: u64,
}

impl Canonicalizer {
    pub fn canonical(&mut self, json: &str) -> Result<&[u8], Error> {
        self.whole(json, |this, input| this.value(input, 0))?;
        Ok(&self.text)
    }

    pub fn hash(&mut self, json: &str) -> Result<Digest, Error> {
        self.canonical(json).map(Digest::of)
    }

    /// An object's members in canonical order: each key with its quotes, and the canonical value.
    pub(crate) fn members(
        &mut self,
        json: &str,
    ) -> Result<impl Iterator<Item = (&[u8], &[u8])> + Clone, Error> {
        self.whole(json, |this, input| match input.peek() {
            b'{' => this.read_members(input, 0).map(drop),
            _ => input.fail("expected a JSON object"),
        })?;
        Ok(self.members.iter().map(|member| {
            let key = &self.text[member.start..member.colon];
            let value = &self.text[member.colon + 1..member.end];
            (key, value)
        }))
    }

    /// Runs `read`, and fails unless that took all of `json`.
    fn whole(
        &mut self,
        json: &str,
        read: impl FnOnce(&mut Self, &mut Input) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.text.clear();
        self.members.clear();
        let mut input = Input { json, place: 0 };
        read(self, &mut input)?;
        input.peek();
        if input.rest().is_empty() {
            Ok(())
        } else {
            input.fail("more text follows the JSON value")
        }
    }

    #[inline]
    fn value(&mut self, input: &mut Input, depth: usize) -> Result<(), Error> {
        match input.peek() {
            b'"' => string::copy(input, &mut self.text).map(drop),
            b'-' | b'0'..=b'9' => number::copy(input, &mut self.text),
            b'{' | b'[' if depth >= DEEPEST => input.fail("nesting is deeper than 256 levels"),
            b'{' => self.object(input, depth),
            b'[' => self.array(input, depth),
            b'n' => self.word(input, b"null"),
            b't' => self.word(input, b"true"),
            _ => self.word(input, b"false"),
        }
    }

    #[inline]
    fn word<const N: usize>(&mut self, input: &mut Input, word: &[u8; N]) -> Result<(), Error> {
        if !input.rest().starts_with(word) {
            return input.fail("expected a JSON value");
        }
        self.text.extend_from_slice(word);
        input.place += N;
        Ok(())
    }

    fn array(&mut self, input: &mut Input, depth: usize) -> Result<(), Error> {
        input.place += 1;
        self.text.push(b'[');
        if !input.take(b']') {
            self.value(input, depth + 1)?;
            while input.take(b',') {
                self.text.push(b',');
                self.value(input, depth + 1)?;
            }
            if !input.take(b']') {
                return input.fail("expected `,` or `]`");
            }
        }
        self.text.push(b']');
        Ok(())
    }

    fn object(&mut self, input: &mut Input, depth: usize) -> Result<(), Error> {
        self.text.push(b'{');
        let start = self.text.len();
        let first = self.members.len();
        if !self.read_members(input, depth)? {
            self.spare.clear();
            self.spare.extend_from_slice(&self.text[start..]);
            self.text.truncate(start);
            for member in &self.members[first..] {
                self.text
                    .extend_from_slice(&self.spare[member.start - start..member.end - start]);
                self.text.push(b',');
            }
        }
        self.members.truncate(first);
        self.text.pop_if(|last| *last == b',');
        self.text.push(b'}');
        Ok(())
    }

    /// Copies members as they come, each with a comma, and notes them in order.
    /// Says if they came in order.
    fn read_members(&mut self, input: &mut Input, depth: usize) -> Result<bool, Error> {
        let first = self.members.len();
        input.place += 1;
        let mut more = !input.take(b'}');
        while more {
            let start = self.text.len();
            if input.peek() != b'"' {
                return input.fail("expected a key in double quotes");
            }
            let is_plain = string::copy(input, &mut self.text)?;
            let colon = self.text.len();
            if !input.take(b':') {
                return input.fail("expected `:`");
            }
            self.text.push(b':');
            self.value(input, depth + 1)?;
            let rank = if is_plain {
                string::rank(&self.text[start + 1..colon - 1])
            } else {
                0
            };
            self.members.push(Member {
                start,
                colon,
                end: self.text.len(),
                rank,
            });
            self.text.push(b',');
            more = input.take(b',');
            if !more && !input.take(b'}') {
                return input.fail("expected `,` or `}`");
            }
        }
        Ok(self.order_members(first))
    }

    fn order_members(&mut self, first: usize) -> bool {
        let Self { text, members, .. } = self;
        let key = |member: &Member| -> Range<usize> { member.start + 1..member.colon - 1 };
        let order = |a: &Member, b: &Member| match (a.rank, b.rank) {
            (0, _) | (_, 0) => string::by_code_units(&text[key(a)], &text[key(b)]),
            (x, y) => x.cmp(&y).then_with(|| text[key(a)].cmp(&text[key(b)])),
        };
        if members[first..].is_sorted_by(|a, b| order(a, b).is_lt()) {
            return true;
        }
        members[first..].sort_by(order);
        // Of a repeated key, the last counts.
        let mut kept = first;
        for place in first..members.len() {
            if members
                .get(place + 1)
                .is_none_or(|next| order(&members[place], next).is_ne())
            {
                members[kept] = members[place];
                kept += 1;
            }
        }
        members.truncate(kept);
        false
    }
}
