//! The token and the client certificate of a kubeconfig's user, and where new ones come from.

use std::{fs, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderValue;
use k8s_openapi::jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig};
use secrecy::{ExposeSecret, SecretString};

use super::{error::CredentialError, plugin, tls::ClientCertificate};
use crate::runtime::now;

/// The kubelet replaces a pod's token file well before the token expires.
const TOKEN_FILE_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Credential {
    pub authorization: Option<HeaderValue>,
    pub certificate: Option<ClientCertificate>,
    pub expires_at: Option<Timestamp>,
}

pub enum CredentialSource {
    Fixed(Credential),
    TokenFile { path: String, inline: Credential },
    Plugin(Box<ExecConfig>),
}

impl CredentialSource {
    /// As with kubectl, a plugin is run only for a user who has no other credential.
    pub fn of(user: &AuthInfo) -> Result<Self, CredentialError> {
        let inline = Credential {
            authorization: inline_authorization(user)?,
            certificate: client_certificate(user)?,
            expires_at: None,
        };
        let is_anonymous = inline.authorization.is_none() && inline.certificate.is_none();
        Ok(match (&user.token_file, &user.exec) {
            (Some(path), _) => Self::TokenFile {
                path: path.clone(),
                inline,
            },
            (None, Some(exec)) if is_anonymous => Self::Plugin(Box::new(exec.clone())),
            (None, _) => Self::Fixed(inline),
        })
    }

    pub async fn fetch(&self, previous: Option<&Credential>) -> Result<Credential, CredentialError> {
        match self {
            Self::Fixed(credential) => Ok(credential.clone()),
            Self::TokenFile { path, inline } => {
                // As with kubectl, the last known token serves while the file cannot be read.
                let known = previous.unwrap_or(inline).authorization.clone();
                let authorization = read_token(path).or_else(|error| known.ok_or(error))?;
                Ok(Credential {
                    authorization: Some(authorization),
                    certificate: inline.certificate.clone(),
                    expires_at: Some(now() + TOKEN_FILE_LIFETIME),
                })
            }
            Self::Plugin(exec) => {
                let status = plugin::run(exec).await?;
                let certificate = status.client_certificate_data.map(String::into_bytes);
                let key = status.client_key_data.map(String::into_bytes);
                Ok(Credential {
                    authorization: status.token.as_deref().map(bearer).transpose()?,
                    certificate: certificate.map(|pem| ClientCertificate::new(&pem, key)).transpose()?,
                    expires_at: status.expiration_timestamp.and_then(|time| time.parse().ok()),
                })
            }
        }
    }
}

fn inline_authorization(user: &AuthInfo) -> Result<Option<HeaderValue>, CredentialError> {
    let id_token = user
        .auth_provider
        .as_ref()
        .and_then(|provider| provider.config.get("id-token"));
    if let Some(token) = exposed(&user.token).or(id_token.map(String::as_str)) {
        return bearer(token).map(Some);
    }
    let Some(name) = &user.username else { return Ok(None) };
    let pair = format!("{name}:{}", exposed(&user.password).unwrap_or_default());
    authorization("Basic", &BASE64_STANDARD.encode(pair)).map(Some)
}

fn client_certificate(user: &AuthInfo) -> Result<Option<ClientCertificate>, CredentialError> {
    let data = user.client_certificate_data.as_deref();
    let Some(certificate) = data_or_file("client-certificate-data", data, &user.client_certificate)? else {
        return Ok(None);
    };
    let key = data_or_file("client-key-data", exposed(&user.client_key_data), &user.client_key)?;
    ClientCertificate::new(&certificate, key).map(Some)
}

fn data_or_file(
    field: &'static str,
    data: Option<&str>,
    path: &Option<String>,
) -> Result<Option<Vec<u8>>, CredentialError> {
    match data {
        Some(data) => BASE64_STANDARD
            .decode(data)
            .map(Some)
            .map_err(|_| CredentialError::NotBase64 { field }),
        None => path.as_deref().map(read).transpose(),
    }
}

fn read_token(path: &str) -> Result<HeaderValue, CredentialError> {
    let bytes = read(path)?;
    if bytes.trim_ascii().is_empty() {
        return Err(CredentialError::EmptyTokenFile { path: path.into() });
    }
    bearer(&String::from_utf8_lossy(&bytes))
}

fn read(path: &str) -> Result<Vec<u8>, CredentialError> {
    fs::read(path).map_err(|cause| CredentialError::Unreadable {
        path: path.into(),
        cause,
    })
}

fn bearer(token: &str) -> Result<HeaderValue, CredentialError> {
    authorization("Bearer", token.trim())
}

fn authorization(scheme: &str, secret: &str) -> Result<HeaderValue, CredentialError> {
    let mut header = HeaderValue::try_from(format!("{scheme} {secret}")).map_err(|_| CredentialError::InvalidToken)?;
    header.set_sensitive(true);
    Ok(header)
}

fn exposed(secret: &Option<SecretString>) -> Option<&str> {
    secret.as_ref().map(ExposeSecret::expose_secret)
}
