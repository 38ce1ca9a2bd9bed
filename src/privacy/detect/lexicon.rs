//! The words that detection knows, each with the roles that it can play. Case and accents are ignored.

use std::sync::LazyLock;

use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    CardCue,
    IbanCue,
    IdCue,
    PhoneCue,
    /// Introduces a number that is nobody's: an order, a version, a price.
    ReferenceCue,
    Password,
    Secret,
    TokenPrefix,
}

const LISTS: &[(Role, &str)] = &[
    (Role::CardCue, "card cards cc ccn tarjeta visa mastercard amex maestro debit debito creditcard cardnumber"),
    (Role::IbanCue, "iban ccc clabe"),
    (
        Role::IdCue,
        "ssn itin tin nino dni nie nif nuss nass naf nss curp rfc rut cuil cuit cedula passport pasaporte licence
         license licencia nhs mrn nhc cip cipa medicare colegiado ncol",
    ),
    (
        Role::PhoneCue,
        "phone phones telephone tel mobile cell cellphone landline fax call calling called dial ring text sms
         whatsapp reach contact phonenumber msisdn telefono telefonos telf telef tlf tlfno tfno tfo tf movil celular
         fijo llama llamar llamame llamarme llamadme llamen llameme llame contacto",
    ),
    (
        Role::ReferenceCue,
        "order orders invoice tracking ticket reference ref sku isbn ean upc serial version build release commit
         booking reservation confirmation transaction timestamp total price amount pid seed issn doi pedido factura
         seguimiento referencia localizador reserva importe precio albaran lote",
    ),
    (
        Role::Password,
        "password passwords passwd pwd pw pass passphrase passcode pgpassword pin cvv cvc otp contrasena
         contrasenya clave",
    ),
    (
        Role::Secret,
        "secret secreto token key apikey authtoken accesstoken bearer basic authorization credential credentials",
    ),
    (
        Role::TokenPrefix,
        "sk rk ghp gho ghu ghs ghr github glpat xoxb xoxp xoxa xoxs xoxr xapp hf npm pypi gsk xai pplx whsec shpat
         shpss dop sg gocspx hvs",
    ),
];

#[derive(Clone, Copy, Default)]
pub(super) struct Roles(u32);

impl Roles {
    pub(super) fn contains(self, role: Role) -> bool {
        self.0 & (1 << role as u32) != 0
    }
}

/// A hash of a word without its case and accents, built as the word is read so that nothing is copied.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Spelling(u64);

impl Spelling {
    pub(super) fn of(word: &str) -> Self {
        let mut spelling = Self::default();
        word.chars().for_each(|c| spelling.push(c));
        spelling
    }

    #[inline]
    pub(super) fn push(&mut self, c: char) {
        let letter = if c.is_ascii() { Some(c.to_ascii_lowercase()) } else { unaccented(c) };
        if let Some(letter) = letter {
            self.0 = (self.0 ^ u64::from(letter)).wrapping_mul(0x0100_0000_01b3);
        }
    }
}

fn unaccented(c: char) -> Option<char> {
    Some(match c.to_lowercase().next()? {
        '\u{300}'..='\u{36f}' => return None,
        'à'..='å' | 'ă' | 'ą' => 'a',
        'ç' | 'ć' | 'č' => 'c',
        'è'..='ë' | 'ę' | 'ě' => 'e',
        'ì'..='ï' | 'ı' => 'i',
        'ł' => 'l',
        'ñ' | 'ń' | 'ň' => 'n',
        'ò'..='ö' | 'ø' | 'ő' => 'o',
        'ř' => 'r',
        'ś' | 'š' | 'ş' => 's',
        'ù'..='ü' | 'ů' | 'ű' => 'u',
        'ý' => 'y',
        'ź' | 'ż' | 'ž' => 'z',
        other => other,
    })
}

#[inline]
pub(super) fn roles(spelling: Spelling) -> Roles {
    static WORDS: LazyLock<HashMap<Spelling, Roles>> = LazyLock::new(|| {
        let mut words = HashMap::<Spelling, Roles>::default();
        for &(role, list) in LISTS {
            for word in list.split_ascii_whitespace() {
                words.entry(Spelling::of(word)).or_default().0 |= 1 << role as u32;
            }
        }
        words
    });
    WORDS.get(&spelling).copied().unwrap_or_default()
}
