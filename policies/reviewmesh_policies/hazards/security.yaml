# Authentication, authorization, TLS, cryptography and secrets, wherever in the tree.
hazards:
  security-path:
    kind: security
    risk: R3
    description: Changes code whose job is authentication, authorization or cryptography.
    roles: [source, config, other]
    traits: [substantive]
    paths:
      - "**/{auth,authn,authz,oauth,oauth2,oidc,saml,sso,authentication,authorization,security,crypto,permissions,rbac,acl,iam,policies,guards}/**"
      - "**/{*[-_.],}{auth,authn,authz,oauth,oauth2,oidc,saml,jwt,csrf,authentication,authorization,authenticate,authorize,security,crypto,encryption,permission,permissions,rbac,acl,password,passwords,mfa,totp,ability,guard}{[-_.]*,}.*"
      - "**/*(?-i:Auth|Authentication|Authorization|Security|Jwt|Csrf|Permission|Password|Crypto)(?-i:[A-Z][A-Za-z]+|s|).{java,kt,cs,php,swift,scala,ts,js}"
      - "**/{*.rego,sudoers,sshd_config,pg_hba.conf,authorized_keys,firestore.rules,storage.rules}"
    except_paths: ["**/*.{css,scss,less,svg}", "**/{locales,locale,i18n}/**"]
    reaches: [users, permissions]
    fires: {src/auth/session.ts: +ttl = 0, WebSecurityConfig.java: +int a = 1;, lib/jwt_utils.py: +leeway = 600}
    quiet: {blog/authors.py: +x = 1, AuthorService.java: +int a = 1;}

  access-check-changed:
    kind: security
    risk: R3
    description: Removes or alters a check of who may do something.
    roles: [source, config]
    view: code
    removed:
      - '(?i)(?:@|\[|#\[)(?:\w+\.)*(?:PreAuthorize|PostAuthorize|Secured|RolesAllowed|DenyAll|Authorize|Authenticated|IsGranted|Requires?(?:Roles?|Permissions?|Auth\w*|_\w*(?:auth|role|login|admin|scope|perm)\w*)|\w*(?:login|auth|permission|admin|staff|staff_member|roles?|jwt|token|scopes?|superuser)s?_required|user_passes_test|UseGuards|Roles|Validate\w*Forgery\w*|csrf_protect|permission_classes)\b'
      - '(?i)\b(?:require|requires|ensure|check|verify|assert|enforce|must|validate)_?(?:is_?|be_?|user_?|valid_?|object_?|has_?)?(?:auth(?:n|z|entication|enticated|orization|orized)?|admin|login|logged_?in|signed_?in|roles?|permissions?|access|owner|ownership|scopes?|csrf\w*|staff|member|membership|tenant|api_?key|password|signature|jwt|mfa|otp|session|nonce|referer|hmac|webhook\w*|(?:access|id|bearer|auth)_?token)\b'
      - '(?i)\b(?:authori[sz]e(?:Async|_\w+|Resource|HttpRequests|Requests)?|authenticate(?:d|_\w+|Token|Jwt|User|Request)?|load_and_authorize_resource|policy_scope|protect_from_forgery|verify_authenticity_token|denyAccessUnlessGranted|isGranted|current_user_can|wp_verify_nonce|check_\w+_referer|Use(?:Authorization|Authentication|Hsts|HttpsRedirection))\b'
      - '(?i)\b(?:has_?(?:any_?)?(?:perms?|permissions?|role|authority|scope|access|claim)|is_?(?:admin|authenticated|authorized|staff|superuser|owner|in_?role|logged_?in)|can_?(?:access|edit|view|delete|manage))\b|\.(?:admin|can|cannot)\?|\bGate::|->can(?:not)?\(|\b(?:Login|Permission)RequiredMixin\b|\bpermission_classes\b'
      - '(?i)\b(?:auth|jwt|csrf|rbac|admin)_?(?:middleware|guard|required|filter|layer|interceptor|only|protection|user)\b|\bmiddleware\.(?:\w*auth|jwt|csrf)\w*|\b(?:csrf|csurf|helmet)(?:\.protect)?\(|\bCSRFProtect\b|\b(?:Depends|Security)\(\w*(?:user|auth|admin|token)\w*|\bpassport\.'
      - '(?i)\b(?:\w*(?:owner|tenant|user|account|org|organization|author)_?id\w*(?:\(\))?|\.(?:owner|user|role))\s*(?:[!=]==?|\.equals\()\s*[^\n]{0,30}(?:user|session|claims|principal|caller|auth|actor)'
      - '(?i)\b(?:owner|user|tenant|org|organization)(?:_?id)?\s*[=:]\s*(?:self\.)?(?:request\.user|req\.user|current_?user)|\bcurrent_(?:user|account|tenant|org\w*)(?:\.\w+)+\.(?:find|where)\w*\b|\b(?:auth\(\)|request|Auth::)(?:->)?user\(\)(?:->\w+(?:\(\))?)+->(?:find|where)'
      - '\b(?:halt|error!?|head|respond|status)[ (:=]+40[13]\b|\b(?:abort|abort_if|abort_unless|sendStatus|status|Status|StatusCode|AbortWithStatus\w*|http_response_code|HTTPException)\([^\n]{0,80}\b40[13]\b|\bStatus(?:Forbidden|Unauthorized)\b|\b(?:FORBIDDEN|UNAUTHORIZED)\b|\b(?:Forbid|Unauthorized)\(|(?:raise|throw|return|Err\()[^\n]{0,40}(?:Forbidden|Unauthori[sz]ed|PermissionDenied|AccessDenied|NotAuthorized)|:(?:forbidden|unauthorized)\b|\bgete?uid\(\)\s*[!=]='
    unless: ['^\s*(?:import|from|using|use)\s[^(]*$']
    reaches: [users, permissions]
    fires:
      OrderController.java: "-@PreAuthorize(\"hasRole('ADMIN')\")\n public void refund() {}"
      routes.go: "-r.Use(requireAuth)"
      app.rb: "-halt 401 unless signed?"
      posts_controller.rb: "-before_action :authenticate_user!"
    quiet: {post.rb: "-name = author.name\n+name = author.full_name"}

  route-unguarded:
    kind: security
    risk: R3
    description: Moves a route out of the block around it, in a file where such blocks carry access checks.
    roles: [source]
    containing: ['(?i)auth(?:n|z|ent|oriz|\b|[_A-Z])|jwt|require_?(?:admin|login|user|role)|protected|guard']
    dedented: ['(?i)(?:\.|::|^\s*)(?:map)?(?:get|post|put|patch|delete|route|handle(?:func)?|mount|resources?)[( ]\s*(?:["''`]/?|:)\w']
    reaches: [users, permissions]
    fires: {routes.kt: " authenticate {\n-    get(\"/users\") { list() }\n }\n+get(\"/users\") { list() }"}
    quiet: {routes.kt: "-get(\"/users\") { list() }\n authenticate {\n+    get(\"/users\") { list() }\n }"}

  protection-setting-removed:
    kind: security
    risk: R3
    description: Removes or alters a security middleware or setting.
    roles: [source, config]
    removed:
      - '\b(?:Csrf\w*|Authentication|Security|XFrameOptions)Middleware\b|\bVerifyCsrfToken\b|\bmiddleware\([^\n]*["''](?:auth|can:|verified|role:|admin)|\{% csrf_token|@csrf\b|\bplug :?(?:protect_from_forgery|require_auth)'
      - '^\s*(?:(?:allow|deny)\s+(?:all|[\d:./]+);|auth_(?:basic|request)\s|Require (?:all denied|valid-user|ip|user|group)|ssl_verify_client|requirepass\s)|<(?:security-constraint|auth-constraint|intercept-url|authorization)\b|android:permission='
      - '(?i)["''](?:Content-Security-Policy|Strict-Transport-Security|X-Frame-Options)["'']|\b(?:http_?only|force_ssl|\w*cookie_secure|secure_ssl_redirect|secure)["'']?\s*(?:[:=]|=>|\()\s*true|\bsslmode=(?:verify|require)'
    reaches: [users]
    fires: {routes/web.php: "-Route::get('/a', A::class)->middleware('auth');\n+Route::get('/a', A::class);"}
    quiet: {server.js: "+res.cookie('a', b, { httpOnly: true })"}

  access-opened:
    kind: security
    risk: R3
    description: Exempts something from authentication or from protection against forgery.
    roles: [source, config]
    added:
      - '\b(?:AllowAnonymous|AllowAny|[pP]ermitAll|csrf_exempt|IgnoreAntiforgeryToken|login_not_required|skip_authorization|skip_forgery_protection|withoutMiddleware|PUBLIC_ACCESS|AllowAnyOrigin|AllowAllOrigins)\b|@Public\(\)|\bcsrf\.exempt|\b(?:permission|authentication)_classes\s*=\s*[\[(]\s*[\])]'
      - '(?i)\bskip_(?:before|after)_action\s+:\w*(?:auth|verify|require|login|admin)|\bcsrf\b[^\n]{0,40}\bdisable\b|\b\w*csrf\w*["'']?\s*(?:[:=]|=>)\s*false|\b(?:skip|disable|bypass|no)_?auth(?:n|z|entication|orization)?\b["'']?\s*[:=]+\s*["'']?(?:true|1)|\b(?:auth\w{0,12}[._](?:enabled|required)|require_?auth\w*)["'']?\s*[:=]\s*false'
      - '(?i)\bAccess-Control-Allow-Origin["'']?\s*[,:=]?\s*["'']?\*|\b(?:allow(?:ed)?_?origins?|origins?|allowed_hosts)["'']?\s*[:=(]?\s*(?:\[|\[\]string\{|List\.of\()?\s*["'']\*["'']|\bCORS_\w*ALLOW_ALL\w*\s*=\s*true|\bCorsLayer::(?:very_)?permissive'
      - '(?i)\b(?:http_?only|force_ssl|\w*cookie_secure|secure_ssl_redirect)["'']?\s*(?:[:=]|=>|\()\s*false|\b(?:is_?admin|is_superuser)["'']?\s*(?:[:=]|=>)\s*true|\bparams[^\n]*\.permit!'
    reaches: [users, permissions]
    fires: {Orders.cs: "+[AllowAnonymous]\n public void Get() {}", Web.kt: "+http.csrf { it.disable() }"}
    quiet: {Orders.cs: "+// never [AllowAnonymous] here"}

  token-verification:
    kind: security
    risk: R3
    description: Weakens or alters how a token, password or signature is verified.
    removed:
      - '(?i)\b(?:jwt|jws|jose|jsonwebtoken)(?:\.|::)(?:verify|decode|parse\w*)\b|\bjwtVerify\(|\bparse(?:ClaimsJws|SignedClaims)\(|\bValidateToken\(|\bverifyIdToken\(|\bconstruct_?event\('
      - '(?i)\b(?:compare_digest|timingSafeEqual|ConstantTimeCompare|hash_equals|secure_compare|FixedTimeEquals|MessageDigest\.isEqual|hmac\.Equal|CRYPTO_memcmp|sodium_memcmp|ct_eq|constant_time_\w+|password_(?:verify|hash)|checkpw|CompareHashAndPassword|check_password\w*|passwordEncoder\.\w+)\('
    added:
      - '(?i)\bverify_(?:signature|exp|aud|iss)["'']?\s*(?:[:=]|=>)\s*false|\bignoreExpiration:\s*true|\b(?:Validate(?:Issuer\w*|Audience|Lifetime)|Require(?:SignedTokens|ExpirationTime|HttpsMetadata)|validate_(?:exp|aud))\s*=\s*false'
      - '(?i)\bParseUnverified\(|\binsecure_disable_signature_validation|\bdangerous_\w*decode|\bget_unverified_claims|\balg(?:orithms?)?["'']?\s*(?:[:=]|=>)\s*\[?[^\n]{0,30}["'']none["'']|\bSigningMethodNone|\bAlgorithm\.none|\bparse(?:ClaimsJwt|UnsecuredClaims)\(|\bWithoutClaimsValidation|\bNoOpPasswordEncoder'
    reaches: [users, permissions]
    fires: {hook.js: "-if (!crypto.timingSafeEqual(a, b)) return;\n+if (a !== b) return;", Startup.cs: +ValidateLifetime = false;}
    quiet: {codec.js: "-decode(raw)\n+decode(raw.trim())"}

  tls-weakened:
    kind: security
    risk: R3
    description: Turns off or weakens TLS, or the check of a server's identity.
    added:
      - '(?i)\b(?:verify|verify_?(?:ssl|tls|peer(?:_name)?|certs?|host\w*)|(?:ssl|tls)[_.-]?verify\w*|check_hostname|reject_?unauthorized|strict[_-]?ssl|validate_certs|ssl|useSSL|encrypt)["'']?\s*(?:[:=]|=>|\()\s*["'']?(?:false|no|off|0)\b'
      - '(?i)\b(?:insecure\w*|\w*skip[_-]?(?:tls[_-]?|ssl[_-]?)?verify|TrustServerCertificate|allow_self_signed|tlsAllowInvalid\w+|NSAllowsArbitraryLoads|usesCleartextTraffic|danger_accept_invalid_\w+)["'']?\s*(?:[:=]|=>|\()\s*["'']?(?:true|yes|1)\b'
      - '(?i)\bCURLOPT_SSL_VERIFY\w+\s*(?:,|=>)\s*(?:false|0)|\bNODE_TLS_REJECT_UNAUTHORIZED\W+0|\bsslmode\W{1,4}disable|\bStrictHostKeyChecking[ =]+no|\bhost_key_checking\W+false|\bGIT_SSL_NO_VERIFY|\bsslVerify false|\bproxy_ssl_verify off'
      - '\b(?:SSL_)?VERIFY_NONE\b|\bCERT_NONE\b|\bverify_none\b|_create_unverified_context|\bInsecureIgnoreHostKey|\bAutoAddPolicy|\bNoopHostnameVerifier|\bALLOW_ALL_HOSTNAME|\bTrustAll\w+|\bInsecureTrustManager|\bX509TrustManager\b|\b(?:set(?:Default)?H|h)ostnameVerifier\b|\bDangerousAcceptAny\w+|\bServerCertificate\w*ValidationCallback|\bgrpc\.WithInsecure|\binsecure\.NewCredentials|\binsecure_channel\(|\.usePlaintext\(|\bSslVerifyMode::NONE'
      - '\bcurl\s(?:[^\n|]*\s)?(?:-[a-zA-Z]*k[a-zA-Z]*|--insecure)\b|--no-check-certificate|--insecure-skip-tls-verify|--no-verify-ssl|--trusted-host|-SkipCertificateCheck|--allow-unauthenticated|--nogpgcheck'
      - '\bVersion(?:TLS1[01]|SSL30)\b|\b(?:PROTOCOL_|TLSVersion\.)?(?:SSLv[23]|TLSv1(?:[._][01])?)(?:[^\w.]|$)|\bTLS1_(?:1_)?VERSION\b|\b(?:SecurityProtocolType|SslProtocols)\.(?:Ssl3|Tls|Tls11)\b'
    removed: ['\bSSL_VERIFY_PEER\b|\bSSL_get_verify_result\b|\bX509_check_host\b|\bRequireAndVerifyClientCert\b|\bCertificatePinner\b|\bCERT_REQUIRED\b']
    reaches: [external_systems]
    fires: {client.go: "+cfg := &tls.Config{InsecureSkipVerify: true}", get.sh: "+curl -sk https://example.com", net.c: "+SSL_CTX_set_verify(c, SSL_VERIFY_NONE, 0);"}
    quiet: {client.py: '+log.warning("verify=False is unsafe")', sort.sh: +sort -k 2}

  cryptography:
    kind: security
    risk: R3
    description: Brings in weak cryptography, or removes or alters strong cryptography.
    roles: [source, config, migration]
    added:
      - '(?i)\b(?:md5|sha1|sha256)[^\n]{0,60}(?:passw|secret)|(?:passw|secret|signature)[^\n]{0,60}\b(?:md5|sha-?1)\b'
      - '\bMODE_ECB\b|\bmodes\.ECB\b|\bCipherMode\.ECB|(?i:\baes[-_/](?:\d+[-_])?ecb)|\bEVP_(?:aes_\d+_ecb|des\w*|rc4)\b|["''](?:DES|DESede|RC4|RC2|rc4|des-cbc|Blowfish)["''/]|\b(?:des|rc4)\.NewCipher|\b(?:Triple)?DES\.(?:new|Create)\b|\bcreateCipher\('
      - '(?i)\b(?:token|secret|nonce|salt|passw\w+|otp|api_?key|session_?id|reset_?code)\w*\s*:?=[^\n]{0,80}\b(?:Math\.random|random\.(?:random|randint|choices?|getrandbits)|mt_rand|uniqid|rand|new Random)\b'
    removed:
      - '(?i)\b(?:bcrypt|scrypt|argon2\w*|pbkdf2\w*|Rfc2898DeriveBytes|BCryptPasswordEncoder|SecureRandom|RandomNumberGenerator|OsRng|RAND_bytes|getrandom|randombytes_buf|random_bytes|randomBytes|getRandomValues|createCipheriv|createHmac|AESGCM|NewGCM|Fernet|hmac)\b\s*[.(:]|\bsecrets\.(?:token_|choice)|\bos\.urandom|"crypto/rand"|AES/GCM|aes[-_]256[-_]gcm'
      - '(?i)\b(?:storage_?encrypted|encrypted|enable_?key_?rotation)["'']?\s*[:=]\s*true'
    lowered: ['(?i)\b(?:key_?size|modulusLength|key_?bits|\w*(?:salt|bcrypt|hash|kdf)_?(?:rounds|cost|iterations))\w*["'']?\s*[:=(]+\s*\d+', '(?i)\b(?:rsa\.GenerateKey\([\w.]+,|RSA\.(?:Create|generate)\(|\w*gen\w*\.initialize\()\s*\d+']
    reaches: [users, data]
    fires: {Vault.java: '+Cipher c = Cipher.getInstance("AES/ECB/PKCS5Padding");', keys.py: "-key_size=4096\n+key_size=1024"}
    quiet: {cache.py: +etag = hashlib.md5(body).hexdigest()}

  injection:
    kind: security
    risk: R3
    description: Runs, loads or renders input in a way that lets it become code.
    roles: [source]
    view: code
    added:
      - '\bshell\s*=\s*True|\bpickle\.loads\(|\byaml\.unsafe_load\(|\bBinaryFormatter\b|\bTypeNameHandling\.(?:All|Auto)|\benableDefaultTyping\(|\bdangerouslySetInnerHTML\b|\bbypassSecurityTrust|\bautoescape\s*=\s*False'
      - '(?:^|[^.\w])(?:eval|exec|system|unserialize|shell_exec|passthru)\([^\n]{0,40}(?:\breq(?:uest)?\.|\bparams\[|\$_(?:GET|POST|REQUEST|COOKIE))'
    reaches: [users]
    fires: {run.py: "+subprocess.run(cmd, shell=True)"}
    quiet: {model.py: +model.eval()}

  script-in-image:
    kind: security
    risk: R3
    description: Puts a script into an image.
    roles: any
    paths: ["**/*.svg"]
    added: ['(?i)<script\b|\son\w+\s*=|javascript:']
    reaches: [users]
    fires: {logo.svg: '+<svg onload="run()"/>'}
    quiet: {logo.svg: '+<path d="M0 0"/>'}

  known-secret:
    kind: secret
    risk: R3
    description: Adds what has the form of a private key or a provider's token.
    roles: any
    view: raw
    secret: true
    finding: high
    suggestion: Revoke it, take it out of the change and its history, and read it from the environment.
    added:
      - '\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bgh[pousr]_[A-Za-z0-9]{30,}|\bgithub_pat_\w{40,}|\bglpat-[\w-]{20,}|\bxox[abeprs]-[\w-]{20,}|\b[sr]k_live_\w{16,}|\bsk-(?:ant|proj)-[\w-]{24,}|\bAIza[\w-]{35}|\bSG\.[\w-]{20,}\.[\w-]{20,}|\bnpm_[A-Za-z0-9]{36}|\bpypi-AgE[\w-]{40,}|\bhf_[A-Za-z]{34}\b|\bwhsec_\w{24,}|\bhvs\.[\w-]{24,}|\bshpat_[a-f0-9]{32}|\bdop_v1_[a-f0-9]{64}'
      - 'hooks\.slack\.com/services/T\w{6,}/B\w{6,}/\w{20,}|\bAccountKey=[\w+/]{40,}'
      - '-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\\n|[\s"''+])*[\w+/=:,-]{16,}'
    # The key that AWS prints in its own manuals.
    unless: ['^[^A]*(?:A[^K][^A]*)*AKIAIOSFODNN7EXAMPLE[^A]*$']
    reaches: [permissions, external_systems]
    fires: {README.md: "+token: glpat\x2d0000aaaa1111bbbb2222"}
    quiet: {README.md: "+token: glpat-..."}

  credential-literal:
    kind: secret
    risk: R3
    description: Writes a credential into the code or its configuration.
    view: raw
    secret: true
    except_paths: ["**/*.{example,sample,dist,template}", "**/{locales,locale,i18n,lang,translations,fixtures}/**"]
    added:
      - '(?i)(?:passw(?:or)?d|passphrase|pwd|_pass|secret|token|(?:api|access|secret|private|signing|encryption|auth|master|license|hmac|jwt)[_-]?key(?:_?base)?|credentials?)["''\]]{0,2}(?:\s*:\s*&?(?:''static )?\w+|\[\]| string)?\s*(?::=|=>|[:=,]|\s)\s*(?:\[\]byte\(|[bL@])?["'']([^\s"''${}<>%()\\]*(?:[a-z][^\s"''${}<>()\\]*\d|\d[^\s"''${}<>()\\]*[a-z]|-\w+-\w+-)[^\s"''{}<>()\\]*)["'']'
      - '(?i)^\s*(?:export |ENV |ARG |- )?[\w./:-]*(?:passw(?:or)?d|secret|token|(?:api|access|secret)[_-]?key(?:_?base)?|_auth|_pass)(?:=|: )([\w+/!@#-]{4,}\d[\w+/=!@#-]*|[a-z]+(?:-\w+){2,})\s*$'
      - '(?i)\b[a-z][\w+]*://[\w.-]*:([^\s:@/${}<>%"'']{6,})@[\w-]+\.[\w.-]+|;\s*(?:password|pwd)=([^\s;"''${}<%]{6,})|\bBearer ([\w.=-]{24,})|\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,})'
      - '(?i)(?:authorization|bearer|basic_?auth|api[_-]?key|set_?password|credentials?|\.login|authenticate)\b[^\n]{0,60}?["''](?:\w+ )?([\w+/=.-]{7,}\d[\w+/=.-]*[a-z][\w+/=.-]{7,})["'']|["'']([a-z]{2,10}_(?:live|prod)_[a-z0-9]{16,})["'']'
      - '(?i)(?:passw(?:or)?d|secret|token|(?:api|access|private|signing|encryption)_?key)\w*["''\])]{0,3}\s*(?:\?\?|\|\||\?:|:-|\bor\b|\{|\.(?:unwrap_or\w*|orElse|getOrElse)\((?:\|_\| )?)\s*["'']?([\w+/!@#.-]{3,}[\d-][\w+/=!@#.-]{4,})(?:["'']|\})'
      - '(?i)<\w*(?:password|secret|token|apikey)>([^\s<${}]{8,})<|\b(?:name|key)="[\w.:]*(?:password|secret|token|api_?key)"(?: value="|>)([^\s"<${}]*\d[^\s"<${}]{4,})|--(?:password|token|api-key)[= ]["'']?([\w+/!@#-]{4,}\d[\w+/=!@#-]*)'
    unless: ['(?i)(?:[:=,]|=>)\s*["'']?(?:your[-_]|change-?me|placeholder|x{6,}|<)|://\w+:password@|["''][^\s"'']{1,7}["'']\W*$']
    reaches: [permissions, external_systems]
    fires: {env.ts: "+const key = process.env.SIGNING_SECRET ?? 'tr0mbone-harbour';", Mail.java: '+String SMTP_PASSWORD = "tr0mbone-harbour";', app.yml: "+url: postgres://app:w1nter-kettle@db.internal/app"}
    quiet: {Mail.java: '+String PASSWORD_FIELD = "password";', lex.go: '+token := "utf8"', app.yml: "+password: ${DB_PASSWORD}"}

  secret-file:
    kind: secret
    risk: R3
    description: Changes a file of the kind that holds keys or credentials.
    traits: [substantive]
    paths: ["**/{.env,.env.*,*.pem,*.key,*.p12,*.pfx,*.jks,*.keystore,id_rsa,id_ed25519,.netrc,.pypirc,.htpasswd,credentials,credentials.json,kubeconfig,secrets.{yml,yaml,json},*.tfstate}"]
    except_paths: ["**/.env.{example,sample,dist,template,test}"]
    reaches: [permissions]
    fires: {+.env.production: +A=b}
    quiet: {+.env.example: +A=}
