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
    /// A cue only beside certain other words.
    CuePhrase,
    Password,
    Secret,
    TokenPrefix,
    BirthCue,
    Month,
    AddressCue,
    /// Follows a street's name, as "Avenue" does.
    StreetAfter,
    /// Comes before a street's name, as "Calle" does.
    StreetBefore,
    /// A part of a building: a flat, a floor, a door.
    Unit,
    GivenName,
    /// A given name that is also a word or a place.
    AmbiguousName,
    Surname,
    Particle,
    Title,
    /// Often followed by a name: a greeting, a relative, a job.
    PersonCue,
    /// Often follows a name.
    PersonVerb,
    /// A key or form field that holds a name.
    NameField,
    /// Never part of a name, even with a capital.
    Ordinary,
    /// A common noun or adjective. Some are surnames too.
    Vocabulary,
    /// Comes before places and things, rarely before people.
    ThingCue,
    /// Opens the name of a body, and may follow a person's in a signature.
    Workplace,
    /// A well-known place, people or brand.
    ProperNoun,
    /// Makes the name beside it that of a place, a body or a thing.
    Institution,
}

const LISTS: &[(Role, &str)] = &[
    (Role::CardCue, "card cards cc ccn tarjeta visa mastercard amex maestro debit debito creditcard cardnumber"),
    (
        Role::CuePhrase,
        "social seguridad seguro national tax taxpayer patient personal government card document identidad sanitaria
         historia medical col tin nino rut home work office desk direct my mi",
    ),
    (Role::IbanCue, "iban ccc clabe"),
    (
        Role::IdCue,
        "ssn itin dni nie nif nuss nass naf nss curp rfc cuil cuit cedula passport pasaporte licence
         license licencia nhs mrn nhc cip cipa medicare colegiado",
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
    (
        Role::BirthCue,
        "born birth birthday birthdate dob dateofbirth bday nacimiento naci nacio nacido nacida nac fnac cumpleanos",
    ),
    (
        Role::Month,
        "january february march april may june july august september october november december jan feb mar apr jun jul
         aug sep sept oct nov dec enero febrero marzo abril mayo junio julio agosto septiembre setiembre octubre
         noviembre diciembre ene abr ago dic",
    ),
    (Role::AddressCue, "address addr street direccion domicilio calle"),
    (
        Role::StreetAfter,
        "street st avenue ave av road rd boulevard blvd lane ln drive dr court ct place pl square sq terrace ter way
         highway hwy parkway pkwy circle cir crescent cres close trail trl alley row gardens grove mews walk loop plaza
         pike turnpike expressway freeway crossing heights ridge hill park parade quay wharf embankment esplanade
         broadway str strasse straße gasse weg platz allee utca ut utja u gate vei vej terrasse",
    ),
    (
        Role::StreetBefore,
        "calle c cl cll avenida avda avd av ave avinguda paseo pso passeig plaza pza plza pl placa praza carretera ctra
         crta carrera cra camino cami carrer ronda rambla travesia travessera glorieta pasaje callejon bulevar calzada
         urbanizacion urb poligono colonia barrio rua rue avenue boulevard chemin quai impasse allee via viale piazza
         piazzale corso vicolo strada largo praca travessa estrada alameda ul ulica jalan",
    ),
    (
        Role::Unit,
        "apt apartment suite ste unit flat floor fl room bldg building piso planta puerta pta portal escalera esc bloque
         bajo atico entresuelo izquierda izq izda izqda derecha der dcha drcha dch apto apartamento depto dpto interior
         int local km",
    ),
    (Role::GivenName, include_str!("words/given_names.txt")),
    (Role::AmbiguousName, include_str!("words/ambiguous_names.txt")),
    (Role::Surname, include_str!("words/surnames.txt")),
    (Role::Particle, "de del la las los da das do dos di della van von der den ten ter le du bin ibn al el y i"),
    (
        Role::Title,
        "mr mrs ms miss mx dr prof professor doctor sir madam rev reverend captain capt sgt sergeant senator judge
         detective sr sra srta senor senora senorita don dona dna dra doctora profesor profesora lic ing",
    ),
    (
        Role::PersonCue,
        "hi hello hey dear thanks bye regards sincerely cheers signed wife husband son daughter mother father mom mum
         dad brother sister aunt uncle cousin niece nephew grandma grandpa grandmother grandfather grandson
         granddaughter friend partner girlfriend boyfriend fiance fiancee spouse colleague coworker boss neighbor
         neighbour roommate landlord kid child baby nurse teacher lawyer therapist attn hola estimado estimada querido
         querida gracias saludos atentamente fdo firmado soy esposa esposo marido hijo hija madre padre hermano hermana
         tio tia primo prima abuelo abuela sobrino sobrina nieto nieta amigo amiga novio novia jefe jefa companero
         companera vecino vecina llamo",
    ),
    (
        Role::PersonVerb,
        "said says told asked replied wrote writes answered explained shouted whispered thinks believes lives lived
         married died smiled laughed spent worked studied graduated wants likes loves knows feels agreed
         mentioned who whose dijo pregunto respondio escribio vive nacio quien",
    ),
    (
        Role::NameField,
        "name names surname firstname lastname fullname forename fname lname cardholder passenger patient customer
         recipient author guest contact holder beneficiary attn nombre apellido apellidos titular paciente cliente
         destinatario remitente medico responsable contacto",
    ),
    (Role::Ordinary, include_str!("words/ordinary.txt")),
    (Role::Vocabulary, include_str!("words/vocabulary.txt")),
    (
        Role::ThingCue,
        "the a an this these some any my your our their its in at on of to from near into around across through visit
         visited visiting try using use like order ordered buy bought two three quiero comprar pedir
         el la los las un una en de del al desde hacia",
    ),
    (
        Role::Workplace,
        "hospital clinica complejo centro instituto universidad fundacion seccion departamento unidad servicio",
    ),
    (Role::ProperNoun, include_str!("words/proper_nouns.txt")),
    (
        Role::Institution,
        "san santa santo sao saint st fort port mount lake los las hotel hospital university college school academy
         institute museum gallery library theatre theater center centre airport station stadium arena bridge tower
         church cathedral temple palace castle garden gardens island islands beach bay river valley mountain mountains
         falls springs national canyon county city street avenue road square market mall store shop cafe
         restaurant bar grill kitchen
         bistro inn resort club inc llc ltd corp corporation co gmbh plc company group holdings partners associates
         foundation trust bank insurance capital airlines airways motors systems technologies solutions labs studios
         records press times award awards prize festival cup day act law theorem syndrome disease error exception
         pro plus series edition universidad universitario universitaria instituto colegio clinica clinico fundacion
         museo teatro aeropuerto estacion parque puerto ciudad virgen centro complejo residencia restaurante banco
         calle avenida avda paseo plaza premio sindrome enfermedad laboratorios",
    ),
];

#[derive(Clone, Copy, Default)]
pub(super) struct Roles(u32);

impl Roles {
    pub(super) const fn of(roles: &[Role]) -> Self {
        match roles {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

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
