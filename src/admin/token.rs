//! The admin token, which opens every tenant.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use subtle::ConstantTimeEq;

const FILE: &str = "admin-token";
const SHORTEST: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("the admin token in {0} has fewer than {SHORTEST} characters; use a longer one")]
    TooShort(String),
    #[error("cannot keep the admin token in {path}: {cause}; set TERSA_ADMIN_TOKEN or change store.dir")]
    File { path: PathBuf, cause: io::Error },
}

#[derive(Clone)]
pub struct AdminToken {
    secret: SecretString,
    file: Option<PathBuf>,
}

impl AdminToken {
    /// The one from `TERSA_ADMIN_TOKEN`, or else the one in `dir`, which is made on first use.
    pub fn load(given: Option<SecretString>, dir: &Path) -> Result<Self, TokenError> {
        let path = dir.join(FILE);
        let (secret, file) = match given {
            Some(secret) => (secret, None),
            None => {
                (read_or_make(dir, &path).map_err(|cause| TokenError::File { path: path.clone(), cause })?, Some(path))
            }
        };
        if secret.expose_secret().len() < SHORTEST {
            return Err(TokenError::TooShort(
                file.map_or("TERSA_ADMIN_TOKEN".into(), |path| path.display().to_string()),
            ));
        }
        Ok(Self { secret, file })
    }

    /// Where it is kept, unless it came from the environment.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Hashes are compared, so that the time does not tell the length either.
    pub(super) fn matches(&self, given: &[u8]) -> bool {
        blake3::hash(given).as_bytes().ct_eq(blake3::hash(self.secret.expose_secret().as_bytes()).as_bytes()).into()
    }
}

fn read_or_make(dir: &Path, path: &Path) -> io::Result<SecretString> {
    if !path.exists() {
        let mut random = [0; 24];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        fs::create_dir_all(dir)?;
        // Private from the start, and whole before it has its name: two processes may start at once.
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        writeln!(file, "{}", hex::encode(random))?;
        file.as_file().sync_all()?;
        if let Err(error) = file.persist_noclobber(path)
            && error.error.kind() != io::ErrorKind::AlreadyExists
        {
            return Err(error.error);
        }
    }
    Ok(fs::read_to_string(path)?.trim().into())
}
