//! A connection to one MySQL server. The `mysql_common` crate encodes and decodes, and the socket
//! is ours. The clients that are built on that crate cannot be told which certificates to trust.

use std::io;
use std::time::Duration;

use mysql_common::constants::CapabilityFlags as Flags;
use mysql_common::crypto::{der, rsa};
use mysql_common::io::ParseBuf;
use mysql_common::packets::{
    AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest,
};
use mysql_common::proto::MySerialize;
use mysql_common::proto::codec::error::PacketCodecError;
use mysql_common::proto::sync_framed::MySyncFramed;
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;

use crate::store::endpoint::{Address, Endpoint};
use crate::store::socket::Socket;
use crate::store::tls::Tls;

const MAX_PACKET_BYTES: u32 = 1 << 22;
const UTF8MB4: u8 = 45;
const FLAGS: Flags = Flags::CLIENT_PROTOCOL_41
    .union(Flags::CLIENT_LONG_PASSWORD)
    .union(Flags::CLIENT_SECURE_CONNECTION)
    .union(Flags::CLIENT_PLUGIN_AUTH)
    .union(Flags::CLIENT_CONNECT_WITH_DB)
    .union(Flags::CLIENT_TRANSACTIONS);

// A packet's first byte.
const OK: u8 = 0x00;
const QUIT: u8 = 0x01;
const MORE_LOGIN: u8 = 0x01;
const QUERY: u8 = 0x03;
const NULL: u8 = 0xfb;
/// Also a request to log in another way.
const END: u8 = 0xfe;
const ERROR: u8 = 0xff;
// The steps of `caching_sha2_password` for a user whom the server has not cached.
const SEND_PASSWORD: u8 = 4;
const ASK_FOR_KEY: u8 = 2;

pub(super) enum Failure {
    /// The server's own error, with its number.
    Server(u16, String),
    Io(io::Error),
    /// The server offers no TLS, where that is required.
    NoTls,
    /// The server wants a way of logging in that is not supported.
    Plugin(Vec<u8>),
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

impl From<PacketCodecError> for Failure {
    fn from(cause: PacketCodecError) -> Self {
        Self::Io(if let PacketCodecError::Io(cause) = cause {
            cause
        } else {
            io::Error::other(cause)
        })
    }
}

/// A statement's result. A null is `None`.
#[derive(Default)]
pub(super) struct Reply {
    pub rows: Vec<Vec<Option<String>>>,
    pub affected_rows: u64,
    pub insert_id: u64,
}

pub(super) struct Link(
    /// `None` once a reply has gone missing, since it could be taken for the next statement's.
    Option<Packets>,
);

struct Packets(MySyncFramed<Socket>);

fn malformed() -> Failure {
    io::Error::other("the server's reply is not MySQL's").into()
}

impl Packets {
    fn send(&mut self, mut bytes: &[u8]) -> Result<(), Failure> {
        Ok(self.0.send(&mut bytes)?)
    }

    fn send_struct(&mut self, packet: &impl MySerialize) -> Result<(), Failure> {
        let mut bytes = Vec::new();
        packet.serialize(&mut bytes);
        self.send(&bytes)
    }

    fn receive(&mut self) -> Result<Vec<u8>, Failure> {
        let mut packet = Vec::new();
        self.0.next_packet(&mut packet)?;
        match packet[..] {
            [] => Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
            // The SQL state between the number and the text is missing before the login.
            [ERROR, low, high, b'#', _, _, _, _, _, ref text @ ..]
            | [ERROR, low, high, ref text @ ..] => Err(Failure::Server(
                u16::from_le_bytes([low, high]),
                String::from_utf8_lossy(text).into(),
            )),
            _ => Ok(packet),
        }
    }

    /// The packets up to the next that ends a list.
    fn receive_list(&mut self) -> Result<Vec<Vec<u8>>, Failure> {
        let is_end = |packet: &Vec<u8>| packet[0] == END && packet.len() < 9;
        let packets = std::iter::repeat_with(|| self.receive());
        packets.take_while(|packet| !packet.as_ref().is_ok_and(is_end)).collect()
    }

    fn query(&mut self, sql: &str) -> Result<Reply, Failure> {
        self.0.codec_mut().reset_seq_id();
        self.send(&[&[QUERY], sql.as_bytes()].concat())?;
        if let [OK, rest @ ..] = &self.receive()?[..] {
            let mut numbers = ParseBuf(rest);
            let mut next = || numbers.checked_eat_lenenc_int().ok_or_else(malformed);
            return Ok(Reply { affected_rows: next()?, insert_id: next()?, rows: Vec::new() });
        }
        let columns = self.receive_list()?.len();
        let read_row = |packet: Vec<u8>| {
            let mut values = ParseBuf(&packet);
            let next = |_| match values.0.first() {
                Some(&NULL) => values.checked_skip(1).then_some(None),
                _ => Some(Some(String::from_utf8_lossy(values.checked_eat_lenenc_str()?).into())),
            };
            (0..columns).map(next).collect::<Option<_>>().ok_or_else(malformed)
        };
        let rows = self.receive_list()?.into_iter().map(read_row).collect::<Result<_, _>>()?;
        Ok(Reply { rows, ..Reply::default() })
    }

    /// Answers the server's challenges until it accepts the login.
    fn finish_login(&mut self, password: &str, mut nonce: Vec<u8>) -> Result<(), Failure> {
        // The password itself is only sent where nobody can listen: under TLS, or on a Unix socket.
        let is_private = !matches!(self.0.get_ref(), Socket::Tcp(_));
        let cleartext = format!("{password}\0").into_bytes();
        loop {
            let packet = self.receive()?;
            match packet[..] {
                [OK, ..] => return Ok(()),
                [END, ..] => {
                    let switch: AuthSwitchRequest = ParseBuf(&packet).parse(())?;
                    nonce = switch.plugin_data().into();
                    let plugin = switch.auth_plugin();
                    self.send(&match plugin {
                        AuthPlugin::MysqlClearPassword if is_private => cleartext.clone(),
                        // The crate would cut a final 0 off this nonce, which always has 32 bytes.
                        AuthPlugin::Ed25519 => {
                            answer(&plugin, password, &packet[packet.len().saturating_sub(32)..])
                        }
                        AuthPlugin::MysqlNativePassword | AuthPlugin::CachingSha2Password => {
                            answer(&plugin, password, &nonce)
                        }
                        _ => return Err(Failure::Plugin(plugin.as_bytes().into())),
                    })?;
                }
                [MORE_LOGIN, SEND_PASSWORD] if is_private => self.send(&cleartext)?,
                [MORE_LOGIN, SEND_PASSWORD] => {
                    self.send(&[ASK_FOR_KEY])?;
                    let masked: Vec<u8> =
                        cleartext.iter().zip(nonce.iter().cycle()).map(|(a, b)| a ^ b).collect();
                    let key = self.receive()?;
                    self.send(&encrypt(&masked, &key[1..])?)?;
                }
                [MORE_LOGIN, _] => {}
                _ => return Err(malformed()),
            }
        }
    }
}

/// The crate's own `encrypt` reads the key with regular expressions, whose tables every process
/// would then have to relocate when it loads this library.
fn encrypt(text: &[u8], pem: &[u8]) -> Result<Vec<u8>, Failure> {
    let key = SubjectPublicKeyInfoDer::from_pem_slice(pem).map_err(|_| malformed())?;
    let (modulus, exponent) = der::parse_pub_key_pkcs8(&key);
    let padding = rsa::Pkcs1OaepPadding::new(rsa::GetRandom);
    Ok(rsa::PublicKey::new(modulus, exponent).encrypt_block(text, padding))
}

fn answer(plugin: &AuthPlugin, password: &str, nonce: &[u8]) -> Vec<u8> {
    plugin.gen_data(Some(password), nonce).map(|data| data.to_vec()).unwrap_or_default()
}

impl Link {
    /// Logs in, under `tls` if the server offers it.
    pub fn open(
        socket: Socket,
        endpoint: &Endpoint,
        server: &Address,
        tls: Option<&Tls>,
        needs_tls: bool,
    ) -> Result<Self, Failure> {
        let mut packets = Packets(MySyncFramed::new(socket));
        let greeting = packets.receive()?;
        let greeting: HandshakePacket = ParseBuf(&greeting).parse(())?;
        let mut flags = FLAGS;
        match tls.filter(|_| greeting.capabilities().contains(Flags::CLIENT_SSL)) {
            Some(tls) => {
                flags |= Flags::CLIENT_SSL;
                packets.send_struct(&SslRequest::new(flags, MAX_PACKET_BYTES, UTF8MB4))?;
                let (input, output, codec, socket) = packets.0.destruct();
                // Anyone on the path could have sent bytes that came before the handshake. They must
                // not be read later as if TLS had protected them.
                if !input.is_empty() {
                    return Err(malformed());
                }
                let socket = socket.secure(tls, server)?;
                packets = Packets(MySyncFramed::construct(input, output, codec, socket));
            }
            None if needs_tls => return Err(Failure::NoTls),
            None => {}
        }
        let plugin = greeting.auth_plugin().filter(|it| *it == AuthPlugin::CachingSha2Password);
        let plugin = plugin.unwrap_or(AuthPlugin::MysqlNativePassword);
        let (password, nonce) =
            (endpoint.password.as_deref().unwrap_or_default(), greeting.nonce());
        packets.send_struct(&HandshakeResponse::new(
            Some(answer(&plugin, password, &nonce)),
            (8, 0, 0),
            Some(endpoint.user.as_bytes()),
            Some(endpoint.database.as_bytes()),
            Some(plugin),
            flags,
            None,
            MAX_PACKET_BYTES,
        ))?;
        packets.finish_login(password, nonce).map(|()| Self(Some(packets)))
    }

    pub fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
        self.0.as_ref().map_or(Ok(()), |packets| packets.0.get_ref().set_timeout(timeout))
    }

    pub fn query(&mut self, sql: &str) -> Result<Reply, Failure> {
        let packets = self.0.as_mut().ok_or(io::Error::from(io::ErrorKind::NotConnected))?;
        packets.query(sql).inspect_err(|failure| {
            self.0.take_if(|_| matches!(failure, Failure::Io(_)));
        })
    }
}

impl Drop for Link {
    /// Without a goodbye, the server logs a warning.
    fn drop(&mut self) {
        if let Some(packets) = &mut self.0 {
            packets.0.codec_mut().reset_seq_id();
            let _ = packets.send(&[QUIT]);
        }
    }
}
