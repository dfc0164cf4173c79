//! Bytes to UTF-8, where a malformed byte stays an error.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use crate::{DataError, FileError};

/// Stands for bytes that could not be decoded. No UTF-8 holds it, so the parser names its line.
const MALFORMED: u8 = 0xff;

const BUFFER_BYTES: usize = 64 << 10;

/// A file's text, as UTF-8 that has yet to be checked.
pub(crate) struct Text {
    pub(crate) bytes: Box<dyn Read + Send>,
    /// The name of the encoding that it was decoded from.
    pub(crate) encoding: &'static str,
}

/// Decodes by the byte-order mark, or else by `label`, or else as UTF-8.
pub(super) fn decode(
    mut bytes: impl Read + Send + 'static,
    label: Option<&str>,
) -> Result<Text, DataError> {
    let named = label.map_or(Ok(UTF_8), |label| {
        by_label(label).ok_or_else(|| FileError::UnknownEncoding(label.to_owned()))
    })?;
    let mut start = Vec::new();
    bytes.by_ref().take(3).read_to_end(&mut start)?;
    let (encoding, mark_length) = Encoding::for_bom(&start).unwrap_or((named, 0));
    let bytes = Cursor::new(start.split_off(mark_length)).chain(bytes);
    if encoding == UTF_8 {
        return Ok(Text { bytes: Box::new(bytes), encoding: encoding.name() });
    }
    let decoded = Decoded {
        source: BufReader::with_capacity(BUFFER_BYTES, bytes),
        decoder: Some(encoding.new_decoder_without_bom_handling()),
        ready: Cursor::default(),
    };
    Ok(Text { bytes: Box::new(decoded), encoding: encoding.name() })
}

/// The encoding of a standard label, or of one as Python or Windows spells it.
fn by_label(label: &str) -> Option<&'static Encoding> {
    let label = label.trim().to_ascii_lowercase().replace(['_', ' '], "-");
    let label = label.trim_end_matches("-sig").trim_end_matches("-bom");
    let joined = label.replace('-', "");
    let standard = match &*joined {
        "ansi" => "windows-1252",
        "macroman" => "macintosh",
        "cp932" | "shiftjis" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        "latin9" => "iso-8859-15",
        _ => &joined.replace("utf16", "utf-16").replace("windows", "cp"),
    };
    [label, standard]
        .into_iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
}

struct Decoded<R> {
    source: BufReader<R>,
    /// `None` once the text has ended.
    decoder: Option<Decoder>,
    ready: Cursor<Vec<u8>>,
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.source.fill_buf()?;
            let is_last = bytes.is_empty();
            let mut text = vec![0; BUFFER_BYTES];
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut text, is_last);
            self.source.consume(read);
            text.truncate(written);
            match result {
                DecoderResult::Malformed(..) => text.push(MALFORMED),
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                _ => {}
            }
            self.ready = Cursor::new(text);
        }
        self.ready.read(buffer)
    }
}
