//! Git's framing: requests out, lines in.

use bytes::{Buf, Bytes, BytesMut};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use gix_packetline::PacketLineRef;
use gix_packetline::blocking_io::encode;
use gix_packetline::decode::{Stream, streaming};
use headwater_core::git::ObjectFormat;

use crate::{Error, Result};

pub(super) fn request(command: &str, format: ObjectFormat, arguments: &[String]) -> Result<Bytes> {
    let mut body = Vec::new();
    encode::text_to_write(format!("command={command}").as_bytes(), &mut body)?;
    if format == ObjectFormat::Sha256 {
        encode::text_to_write(b"object-format=sha256", &mut body)?;
    }
    encode::delim_to_write(&mut body)?;
    for argument in arguments {
        encode::text_to_write(argument.as_bytes(), &mut body)?;
    }
    encode::flush_to_write(&mut body)?;
    Ok(body.into())
}

/// A reply, read as it arrives.
pub(super) struct Reply {
    chunks: BoxStream<'static, Result<Bytes>>,
    buffer: BytesMut,
}

impl Reply {
    pub fn new(chunks: BoxStream<'static, Result<Bytes>>) -> Self {
        Self {
            chunks,
            buffer: BytesMut::new(),
        }
    }

    /// The next line's data, or `None` at a flush. A reply that just stops is an error, never an
    /// end.
    pub async fn line(&mut self) -> Result<Option<Bytes>> {
        loop {
            match streaming(&self.buffer).map_err(Error::garbled)? {
                Stream::Incomplete { .. } => match self.chunks.next().await {
                    Some(chunk) => self.buffer.extend_from_slice(&chunk?),
                    None => return Err(Error::Passing("the host's reply was cut short".into())),
                },
                Stream::Complete {
                    line: PacketLineRef::Data(data),
                    bytes_consumed,
                } => {
                    if let Some(message) = data.strip_prefix(b"ERR ") {
                        return Err(remote_error(message));
                    }
                    return Ok(Some(
                        self.buffer.split_to(bytes_consumed).freeze().slice(4..),
                    ));
                }
                Stream::Complete {
                    line,
                    bytes_consumed,
                } => {
                    let is_delimiter = line == PacketLineRef::Delimiter;
                    self.buffer.advance(bytes_consumed);
                    if !is_delimiter {
                        return Ok(None);
                    }
                }
            }
        }
    }

    /// The text lines up to the next flush.
    pub async fn section(&mut self) -> Result<Vec<String>> {
        const MOST_LINES: usize = 1000;
        let mut lines = Vec::new();
        while let Some(line) = self.line().await? {
            if lines.len() == MOST_LINES {
                return Err(Error::garbled("it has too many lines"));
            }
            lines.push(String::from_utf8_lossy(&line).trim_end().to_owned());
        }
        Ok(lines)
    }

    /// Reads to the end, so that the connection can be used again.
    pub async fn finish(mut self) {
        self.chunks.next().await;
    }
}

pub(super) fn remote_error(message: &[u8]) -> Error {
    let message = String::from_utf8_lossy(message).trim().to_owned();
    if let Some(id) = message
        .split_once("not our ref ")
        .and_then(|(_, id)| id.parse().ok())
    {
        Error::NoSuchObject(id)
    } else if message.contains("temporarily limiting") {
        Error::RateLimited {
            message,
            wait: None,
            reset: None,
            bucket: None,
        }
    } else {
        Error::Remote(message)
    }
}
