//! Undoes a body's `Content-Encoding`, within a limit.

use std::io::Read;

use bytes::Bytes;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DecodeError {
    #[error("the body is over the limit once it is decompressed")]
    TooLarge,
    #[error("the body's content encoding is neither gzip nor zstd")]
    Unsupported,
    #[error("the body does not decompress as its content encoding says")]
    Corrupt,
}

const STEP_BYTES: u64 = 1 << 20;

/// Decompresses a body. `fits` is asked about the size after each step, so that a bomb is stopped as it grows.
pub(crate) fn decompress(encoding: &str, body: &[u8], fits: impl FnMut(usize) -> bool) -> Result<Bytes, DecodeError> {
    match encoding.trim().to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => read_within(flate2::bufread::MultiGzDecoder::new(body), fits),
        "zstd" => read_within(zstd::Decoder::with_buffer(body).map_err(|_| DecodeError::Corrupt)?, fits),
        "identity" | "" => read_within(body, fits),
        _ => Err(DecodeError::Unsupported),
    }
}

fn read_within(mut decoder: impl Read, mut fits: impl FnMut(usize) -> bool) -> Result<Bytes, DecodeError> {
    let mut decoded = Vec::new();
    while decoder.by_ref().take(STEP_BYTES).read_to_end(&mut decoded).map_err(|_| DecodeError::Corrupt)? > 0 {
        if !fits(decoded.len()) {
            return Err(DecodeError::TooLarge);
        }
    }
    Ok(decoded.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_decodes_only_whole_and_within_the_limit() {
        let body = b"lamp ".repeat(200);
        let mut gzip = Vec::new();
        flate2::read::GzEncoder::new(&body[..], flate2::Compression::fast()).read_to_end(&mut gzip).unwrap();
        for (encoding, packed) in [("GZIP", gzip), ("zstd", zstd::encode_all(&body[..], 1).unwrap())] {
            assert_eq!(decompress(encoding, &packed, |size| size <= 1000).unwrap(), body);
            assert_eq!(decompress(encoding, &packed, |size| size <= 999), Err(DecodeError::TooLarge));
            assert_eq!(
                decompress(encoding, &packed[..packed.len() - 3], |size| size <= 1000),
                Err(DecodeError::Corrupt)
            );
        }
        assert_eq!(decompress("br", &body, |size| size <= 1000), Err(DecodeError::Unsupported));
    }
}
