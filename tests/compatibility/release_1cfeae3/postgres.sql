--
-- PostgreSQL database dump
--

\restrict eU4jl3IVLO4o29Wgdi02yrSOWgW1KpsuoNISn9i3Wm7A3D59e1E0I6q71w9zV6I

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: alembic_version; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);


--
-- Name: attempts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.attempts (
    id bigint NOT NULL,
    job_id text NOT NULL,
    kind text NOT NULL,
    "window" integer,
    worker text NOT NULL,
    cause text NOT NULL,
    message text NOT NULL,
    counted boolean NOT NULL,
    ended_at timestamp with time zone NOT NULL
);


--
-- Name: attempts_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.attempts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: attempts_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.attempts_id_seq OWNED BY public.attempts.id;


--
-- Name: batches; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.batches (
    id text NOT NULL,
    tenant text NOT NULL,
    name text NOT NULL,
    prefix text,
    model text NOT NULL,
    options text NOT NULL,
    selection text NOT NULL,
    idempotency_key text,
    fingerprint text,
    state text NOT NULL,
    tally text NOT NULL,
    cursor text NOT NULL,
    listed boolean NOT NULL,
    failure text,
    stopped boolean NOT NULL,
    sweep text,
    paused_for text,
    pace text,
    created_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    CONSTRAINT batches_end_has_time CHECK (((state = ANY (ARRAY['queued'::text, 'running'::text])) = (finished_at IS NULL))),
    CONSTRAINT batches_state CHECK ((state = ANY (ARRAY['queued'::text, 'running'::text, 'succeeded'::text, 'failed'::text, 'cancelled'::text])))
);


--
-- Name: entries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.entries (
    batch_id text NOT NULL,
    number integer NOT NULL,
    source text NOT NULL,
    path text NOT NULL,
    skipped text,
    job_id text
);


--
-- Name: expired; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.expired (
    fingerprint text NOT NULL
);


--
-- Name: jobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.jobs (
    id text NOT NULL,
    tenant text NOT NULL,
    batch_id text,
    name text NOT NULL,
    export_path text NOT NULL,
    source text NOT NULL,
    size bigint,
    model text NOT NULL,
    options text NOT NULL,
    short boolean NOT NULL,
    idempotency_key text,
    fingerprint text,
    state text NOT NULL,
    error_code text,
    error_message text,
    warnings text NOT NULL,
    language text,
    run integer NOT NULL,
    checkpoint text NOT NULL,
    prepared boolean NOT NULL,
    expected_samples bigint NOT NULL,
    unread_samples bigint NOT NULL,
    stitched integer NOT NULL,
    stitch text NOT NULL,
    next_turn bigint NOT NULL,
    progress double precision NOT NULL,
    metered_seconds double precision NOT NULL,
    pace text NOT NULL,
    playback_bytes bigint,
    awaited_until timestamp with time zone,
    created_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    CONSTRAINT jobs_end_has_time CHECK (((state = ANY (ARRAY['queued'::text, 'running'::text])) = (finished_at IS NULL))),
    CONSTRAINT jobs_failure_has_code CHECK (((state = 'failed'::text) = (error_code IS NOT NULL))),
    CONSTRAINT jobs_state CHECK ((state = ANY (ARRAY['queued'::text, 'running'::text, 'succeeded'::text, 'failed'::text, 'cancelled'::text]))),
    CONSTRAINT jobs_whole_only_at_success CHECK (((state = 'succeeded'::text) = (progress = (1)::double precision)))
);


--
-- Name: keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.keys (
    id text NOT NULL,
    tenant text NOT NULL,
    label text NOT NULL,
    digest text NOT NULL,
    ending text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    revoked_at timestamp with time zone
);


--
-- Name: segments; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.segments (
    job_id text NOT NULL,
    id integer NOT NULL,
    start double precision NOT NULL,
    "end" double precision NOT NULL,
    text text NOT NULL,
    language text NOT NULL,
    channel integer,
    words text NOT NULL,
    tokens text NOT NULL,
    avg_logprob double precision NOT NULL,
    no_speech_prob double precision NOT NULL,
    compression_ratio double precision NOT NULL,
    temperature double precision NOT NULL
);


--
-- Name: steps; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.steps (
    id bigint NOT NULL,
    job_id text,
    batch_id text,
    webhook_id text,
    kind text NOT NULL,
    number integer NOT NULL,
    state text NOT NULL,
    model text NOT NULL,
    short boolean NOT NULL,
    rank integer NOT NULL,
    tenant text NOT NULL,
    turn bigint NOT NULL,
    ready_at timestamp with time zone NOT NULL,
    token integer NOT NULL,
    attempts integer NOT NULL,
    setbacks integer NOT NULL,
    worker text,
    lease_until timestamp with time zone,
    "window" text,
    reading text,
    done_at timestamp with time zone,
    CONSTRAINT steps_have_owners CHECK ((
CASE kind
    WHEN 'list'::text THEN batch_id
    WHEN 'notify'::text THEN webhook_id
    ELSE job_id
END IS NOT NULL)),
    CONSTRAINT steps_kind CHECK ((kind = ANY (ARRAY['list'::text, 'fetch'::text, 'prepare'::text, 'convert'::text, 'transcribe'::text, 'export'::text, 'notify'::text, 'clean'::text]))),
    CONSTRAINT steps_lease_has_end CHECK (((state = 'leased'::text) = (lease_until IS NOT NULL))),
    CONSTRAINT steps_state CHECK ((state = ANY (ARRAY['held'::text, 'waiting'::text, 'leased'::text, 'done'::text])))
);


--
-- Name: steps_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.steps_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: steps_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.steps_id_seq OWNED BY public.steps.id;


--
-- Name: tenants; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tenants (
    name text NOT NULL,
    limits text,
    webhook_secret text NOT NULL,
    audio_seconds double precision NOT NULL
);


--
-- Name: throughput; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.throughput (
    minute timestamp with time zone NOT NULL,
    worker text NOT NULL,
    audio_seconds double precision NOT NULL
);


--
-- Name: webhooks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.webhooks (
    id text NOT NULL,
    tenant text NOT NULL,
    job_id text,
    batch_id text,
    type text NOT NULL,
    url text NOT NULL,
    body text NOT NULL,
    state text NOT NULL,
    tries integer NOT NULL,
    deliveries text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    CONSTRAINT webhooks_one_owner CHECK (((job_id IS NULL) <> (batch_id IS NULL))),
    CONSTRAINT webhooks_state CHECK ((state = ANY (ARRAY['pending'::text, 'delivered'::text, 'failed'::text])))
);


--
-- Name: workers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.workers (
    id text NOT NULL,
    roles text NOT NULL,
    model text,
    device text,
    speed double precision NOT NULL,
    started_at timestamp with time zone NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    alive_until timestamp with time zone NOT NULL
);


--
-- Name: attempts id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.attempts ALTER COLUMN id SET DEFAULT nextval('public.attempts_id_seq'::regclass);


--
-- Name: steps id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps ALTER COLUMN id SET DEFAULT nextval('public.steps_id_seq'::regclass);


--
-- Data for Name: alembic_version; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.alembic_version (version_num) FROM stdin;
0001
\.


--
-- Data for Name: attempts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.attempts (id, job_id, kind, "window", worker, cause, message, counted, ended_at) FROM stdin;
1	job_066397c1c4a4a539ee1e533d57ff91	prepare	\N	vm-7aecf328	unreadable_media	The file cannot be read as audio or video: it is text, such as a web page or a playlist.	t	2026-12-27 06:35:11.046838+00
2	job_066397c25850eba1e157aaf2995139	prepare	\N	vm-7aecf328	unreadable_media	The file cannot be read as audio or video: it is text, such as a web page or a playlist.	t	2026-12-27 06:35:12.258084+00
\.


--
-- Data for Name: batches; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.batches (id, tenant, name, prefix, model, options, selection, idempotency_key, fingerprint, state, tally, cursor, listed, failure, stopped, sweep, paused_for, pace, created_at, started_at, finished_at) FROM stdin;
batch_066397c1c789e9254f0df9ce1a79cc	admin	s3://bucket-62158f02/in/	s3://bucket-62158f02/in/	base	{"model":null,"task":"transcribe","language":null,"multilingual":false,"prompt":null,"vocabulary":[],"no_context":true,"timestamps":"word","single_segment":false,"channels":"mix","decoding":{"beam_size":null,"temperatures":[0.0],"compression_ratio_threshold":2.4,"log_prob_threshold":-1.0,"no_speech_threshold":0.6,"length_penalty":1.0,"suppress_blank":true,"suppress_non_speech":true,"suppress_tokens":[],"max_initial_timestamp":null},"priority":0,"metadata":{},"webhook_url":null,"output":{"line_width":20,"cjk_line_width":16,"max_lines":2,"normalize":null,"prefix":"s3://bucket-62158f02/out/","formats":["srt"]}}	{"include":[],"exclude":["drafts/*"],"redo":false}	\N	15aef262dd6b07ce66f20af58192934d389494bf9eb82e609a1d04ad98ae607e	failed	{"counts":{"queued":0,"running":0,"succeeded":1,"failed":1,"cancelled":0},"skipped":{"folder":0,"not_media":1,"excluded":0,"unchanged":0},"causes":{"unreadable_media":{"code":"unreadable_media","count":1,"message":"The file cannot be read as audio or video: it is text, such as a web page or a playlist."}},"weight":29244,"ended_weight":29244,"audio_seconds":3.75}		t	\N	f	\N	\N	\N	2026-12-27 06:35:02.556148+00	2026-12-27 06:35:12.177393+00	2026-12-27 06:35:15.344046+00
\.


--
-- Data for Name: entries; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.entries (batch_id, number, source, path, skipped, job_id) FROM stdin;
batch_066397c1c789e9254f0df9ce1a79cc	1	s3://bucket-62158f02/in/a.ogg	a.ogg	\N	job_066397c2584ebba2ec89b40ca7ec40
batch_066397c1c789e9254f0df9ce1a79cc	2	s3://bucket-62158f02/in/b.mp3	b.mp3	\N	job_066397c25850eba1e157aaf2995139
batch_066397c1c789e9254f0df9ce1a79cc	3	s3://bucket-62158f02/in/c.txt	c.txt	not_media	\N
\.


--
-- Data for Name: expired; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.expired (fingerprint) FROM stdin;
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.jobs (id, tenant, batch_id, name, export_path, source, size, model, options, short, idempotency_key, fingerprint, state, error_code, error_message, warnings, language, run, checkpoint, prepared, expected_samples, unread_samples, stitched, stitch, next_turn, progress, metered_seconds, pace, playback_bytes, awaited_until, created_at, started_at, finished_at) FROM stdin;
job_066397c1bbaab81db0d72d5729b5dd	admin	\N	clip.ogg	job_066397c1bbaab81db0d72d5729b5dd/clip.ogg	{"url":"upload:","size":29236,"version":null}	29236	base	{"model":null,"task":"transcribe","language":null,"multilingual":false,"prompt":null,"vocabulary":[],"no_context":true,"timestamps":"word","single_segment":false,"channels":"mix","decoding":{"beam_size":null,"temperatures":[0.0],"compression_ratio_threshold":2.4,"log_prob_threshold":-1.0,"no_speech_threshold":0.6,"length_penalty":1.0,"suppress_blank":true,"suppress_non_speech":true,"suppress_tokens":[],"max_initial_timestamp":null},"priority":0,"metadata":{},"webhook_url":null,"output":null}	t	\N	aee5e63cfb4738168a7fcebc5eacf4bc887b9724936327cf54756fcf295d800c	cancelled	\N	\N	[]	\N	0	{"windows":0,"decoded":0,"cursors":[]}	f	0	0	0	{"published":0,"warned":0,"pending":[],"context":{}}	0	0	0	[]	\N	\N	2026-12-27 06:35:01.807898+00	\N	2026-12-27 06:35:02.184943+00
job_066397c1c4a4a539ee1e533d57ff91	admin	\N	page.mp3	job_066397c1c4a4a539ee1e533d57ff91/page.mp3	{"url":"upload:","size":6,"version":null}	6	base	{"model":null,"task":"transcribe","language":null,"multilingual":false,"prompt":null,"vocabulary":[],"no_context":true,"timestamps":"word","single_segment":false,"channels":"mix","decoding":{"beam_size":null,"temperatures":[0.0],"compression_ratio_threshold":2.4,"log_prob_threshold":-1.0,"no_speech_threshold":0.6,"length_penalty":1.0,"suppress_blank":true,"suppress_non_speech":true,"suppress_tokens":[],"max_initial_timestamp":null},"priority":0,"metadata":{},"webhook_url":null,"output":null}	t	\N	b0e0c305252a6d67b41531b5c6f6d6cc9b5636a97990a267867a2911cdd240cb	failed	unreadable_media	The file cannot be read as audio or video: it is text, such as a web page or a playlist.	[]	\N	0	{"windows":0,"decoded":0,"cursors":[]}	f	0	0	0	{"published":0,"warned":0,"pending":[],"context":{}}	0	0	0	[]	\N	\N	2026-12-27 06:35:02.393377+00	2026-12-27 06:35:11.021898+00	2026-12-27 06:35:11.046838+00
job_066397c2584ebba2ec89b40ca7ec40	admin	batch_066397c1c789e9254f0df9ce1a79cc	a.ogg	a.ogg	{"url":"s3://bucket-62158f02/in/a.ogg","size":29236,"version":"\\"08e691ffb15aaa58e72e2bc1ef039b13\\""}	29236	base	{"model":null,"task":"transcribe","language":null,"multilingual":false,"prompt":null,"vocabulary":[],"no_context":true,"timestamps":"word","single_segment":false,"channels":"mix","decoding":{"beam_size":null,"temperatures":[0.0],"compression_ratio_threshold":2.4,"log_prob_threshold":-1.0,"no_speech_threshold":0.6,"length_penalty":1.0,"suppress_blank":true,"suppress_non_speech":true,"suppress_tokens":[],"max_initial_timestamp":null},"priority":0,"metadata":{},"webhook_url":null,"output":{"line_width":20,"cjk_line_width":16,"max_lines":2,"normalize":null,"prefix":"s3://bucket-62158f02/out/","formats":["srt"]}}	f	\N	df418f5900d03d36c1452f741f613e0e98c249e58a85b72525b1da64493374b5	succeeded	\N	\N	[]	en	0	{"windows":1,"decoded":60000,"cursors":[{"start":60000,"previous_end":60000}]}	t	60000	0	1	{"published":1,"warned":0,"pending":[],"context":{}}	0	1	3.75	[]	\N	\N	2026-12-27 06:35:12.044353+00	2026-12-27 06:35:12.177393+00	2026-12-27 06:35:15.344046+00
job_066397c25850eba1e157aaf2995139	admin	batch_066397c1c789e9254f0df9ce1a79cc	b.mp3	b.mp3	{"url":"s3://bucket-62158f02/in/b.mp3","size":6,"version":"\\"166248a6129a1e4370d20adc2d4c23f3\\""}	6	base	{"model":null,"task":"transcribe","language":null,"multilingual":false,"prompt":null,"vocabulary":[],"no_context":true,"timestamps":"word","single_segment":false,"channels":"mix","decoding":{"beam_size":null,"temperatures":[0.0],"compression_ratio_threshold":2.4,"log_prob_threshold":-1.0,"no_speech_threshold":0.6,"length_penalty":1.0,"suppress_blank":true,"suppress_non_speech":true,"suppress_tokens":[],"max_initial_timestamp":null},"priority":0,"metadata":{},"webhook_url":null,"output":{"line_width":20,"cjk_line_width":16,"max_lines":2,"normalize":null,"prefix":"s3://bucket-62158f02/out/","formats":["srt"]}}	f	\N	952126824bf9805371d6242cc27f6985a09b54eeb048343cbec3a622eef3a109	failed	unreadable_media	The file cannot be read as audio or video: it is text, such as a web page or a playlist.	[]	\N	0	{"windows":0,"decoded":0,"cursors":[]}	f	0	0	0	{"published":0,"warned":0,"pending":[],"context":{}}	0	0	0	[]	\N	\N	2026-12-27 06:35:12.044353+00	2026-12-27 06:35:12.219644+00	2026-12-27 06:35:12.258084+00
job_066397c1c3234d409c945048a6f9b9	sales	\N	upload	job_066397c1c3234d409c945048a6f9b9/upload	{"url":"upload:","size":29236,"version":null}	29236	base	{"model":null,"task":"transcribe","language":null,"multilingual":false,"prompt":null,"vocabulary":["Ada","Zoë"],"no_context":true,"timestamps":"word","single_segment":false,"channels":"mix","decoding":{"beam_size":2,"temperatures":[0.0],"compression_ratio_threshold":2.4,"log_prob_threshold":-1.0,"no_speech_threshold":0.6,"length_penalty":1.0,"suppress_blank":true,"suppress_non_speech":true,"suppress_tokens":[],"max_initial_timestamp":null},"priority":3,"metadata":{"case":7},"webhook_url":"http://127.0.0.1:38551/hook","output":null}	t	once	ec5f8bf5696a8da91caff43b752b95f828b2f0026d6e62649e90ea3b1ef3891b	succeeded	\N	\N	[]	en	0	{"windows":1,"decoded":60000,"cursors":[{"start":60000,"previous_end":60000}]}	t	60000	0	1	{"published":1,"warned":0,"pending":[],"context":{}}	0	1	3.75	[]	\N	\N	2026-12-27 06:35:02.321375+00	2026-12-27 06:35:11.000852+00	2026-12-27 06:35:13.673903+00
job_066397c2bb04c0f2392248a477eb10	admin	\N	talk.ogg	job_066397c2bb04c0f2392248a477eb10/talk.ogg	{"url":"upload:","size":123370,"version":null}	123370	base	{"model":null,"task":"transcribe","language":"en","multilingual":false,"prompt":null,"vocabulary":[],"no_context":true,"timestamps":"word","single_segment":false,"channels":"mix","decoding":{"beam_size":null,"temperatures":[0.0],"compression_ratio_threshold":2.4,"log_prob_threshold":-1.0,"no_speech_threshold":0.6,"length_penalty":1.0,"suppress_blank":true,"suppress_non_speech":true,"suppress_tokens":[],"max_initial_timestamp":null},"priority":0,"metadata":{},"webhook_url":null,"output":null}	t	\N	762dfc72a2bb9a9d4f182315bed55a65bf3e0b28c63730fe61f6a4b8c656be71	succeeded	\N	\N	[]	en	0	{"windows":3,"decoded":414400,"cursors":[{"start":414400,"previous_end":414400}]}	t	414400	0	3	{"published":3,"warned":0,"pending":[],"context":{}}	1	1	25.9	[]	\N	\N	2026-12-27 06:35:18.52345+00	2026-12-27 06:35:18.579127+00	2026-12-27 06:35:23.801915+00
job_066397c3d2a77967f15a30461e95b2	admin	\N	clip.ogg	job_066397c3d2a77967f15a30461e95b2/clip.ogg	{"url":"upload:","size":29236,"version":null}	29236	base	{"model":null,"task":"transcribe","language":null,"multilingual":false,"prompt":null,"vocabulary":[],"no_context":true,"timestamps":"word","single_segment":false,"channels":"mix","decoding":{"beam_size":null,"temperatures":[0.0],"compression_ratio_threshold":2.4,"log_prob_threshold":-1.0,"no_speech_threshold":0.6,"length_penalty":1.0,"suppress_blank":true,"suppress_non_speech":true,"suppress_tokens":[],"max_initial_timestamp":null},"priority":0,"metadata":{},"webhook_url":null,"output":null}	t	\N	aee5e63cfb4738168a7fcebc5eacf4bc887b9724936327cf54756fcf295d800c	queued	\N	\N	[]	\N	0	{"windows":0,"decoded":0,"cursors":[]}	f	0	0	0	{"published":0,"warned":0,"pending":[],"context":{}}	0	0	0	[]	\N	\N	2026-12-27 06:35:36.847938+00	\N	\N
job_066397c30d4f7dfa9d2fdff2c36e62	admin	\N	talk.ogg	job_066397c30d4f7dfa9d2fdff2c36e62/talk.ogg	{"url":"upload:","size":123370,"version":null}	123370	base	{"model":null,"task":"transcribe","language":"en","multilingual":false,"prompt":null,"vocabulary":[],"no_context":true,"timestamps":"word","single_segment":false,"channels":"mix","decoding":{"beam_size":null,"temperatures":[0.0],"compression_ratio_threshold":2.4,"log_prob_threshold":-1.0,"no_speech_threshold":0.6,"length_penalty":1.0,"suppress_blank":true,"suppress_non_speech":true,"suppress_tokens":[],"max_initial_timestamp":null},"priority":0,"metadata":{},"webhook_url":null,"output":null}	t	\N	762dfc72a2bb9a9d4f182315bed55a65bf3e0b28c63730fe61f6a4b8c656be71	running	\N	\N	[]	en	0	{"windows":3,"decoded":414400,"cursors":[{"start":414400,"previous_end":414400}]}	t	414400	104448	1	{"published":1,"warned":0,"pending":[],"context":{}}	1	0.7479536679536679	0	[[1798353324.414166,0.4559073359073359]]	\N	\N	2026-12-27 06:35:23.918707+00	2026-12-27 06:35:23.95329+00	\N
\.


--
-- Data for Name: keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.keys (id, tenant, label, digest, ending, created_at, revoked_at) FROM stdin;
key_066397c0c0433d3b3820468eceb919	sales		e78f460bacbac9cc6421d008873939212b43debe3411cfa055690e077be849cf	73hg	2026-12-27 06:34:45.306132+00	\N
key_066397c126798dd92d36b310940acb	admin	Grüße	f9cfee0ad6a816768bb86e6a16024610f7c9bb03005e2a4dbf4d0aca5dcff02e	0gvk	2026-12-27 06:34:52.001335+00	\N
key_066397c0ee08f0951ec055a8fcaa1c	sales		2b6101f376b8829b3795f3e0b6a7b58b5129e5026bd4d836ae02c064073f01ce	9j9g	2026-12-27 06:34:48.30422+00	2026-12-27 06:34:54.644464+00
\.


--
-- Data for Name: segments; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.segments (job_id, id, start, "end", text, language, channel, words, tokens, avg_logprob, no_speech_prob, compression_ratio, temperature) FROM stdin;
job_066397c1c3234d409c945048a6f9b9	1	0.32	3.18	Thank you for listening and have a safe journey home.	en	\N	[{"word":"Thank","start":0.32,"end":0.48,"probability":0.9004},{"word":" you","start":0.48,"end":0.66,"probability":0.9883},{"word":" for","start":0.66,"end":0.86,"probability":0.9934},{"word":" listening","start":0.86,"end":1.32,"probability":0.9959},{"word":" and","start":1.32,"end":1.74,"probability":0.7022},{"word":" have","start":1.74,"end":1.92,"probability":0.9961},{"word":" a","start":1.92,"end":2.1,"probability":0.9499},{"word":" safe","start":2.1,"end":2.3,"probability":0.9852},{"word":" journey","start":2.3,"end":2.78,"probability":0.9924},{"word":" home.","start":2.78,"end":3.18,"probability":0.9972}]	[1044,291,337,4764,293,362,257,3273,4671,1280,13]	-0.0702	0.0025	0.9	0
job_066397c2584ebba2ec89b40ca7ec40	1	0.32	3.18	Thank you for listening and have a safe journey home.	en	\N	[{"word":"Thank","start":0.32,"end":0.48,"probability":0.9004},{"word":" you","start":0.48,"end":0.66,"probability":0.9883},{"word":" for","start":0.66,"end":0.86,"probability":0.9934},{"word":" listening","start":0.86,"end":1.32,"probability":0.9959},{"word":" and","start":1.32,"end":1.74,"probability":0.7022},{"word":" have","start":1.74,"end":1.92,"probability":0.9961},{"word":" a","start":1.92,"end":2.1,"probability":0.9499},{"word":" safe","start":2.1,"end":2.3,"probability":0.9852},{"word":" journey","start":2.3,"end":2.78,"probability":0.9924},{"word":" home.","start":2.78,"end":3.18,"probability":0.9972}]	[1044,291,337,4764,293,362,257,3273,4671,1280,13]	-0.0482	0.0093	0.9	0
job_066397c2bb04c0f2392248a477eb10	1	0.32	3.18	Thank you for listening and have a safe journey home.	en	\N	[{"word":"Thank","start":0.32,"end":0.48,"probability":0.9004},{"word":" you","start":0.48,"end":0.66,"probability":0.9883},{"word":" for","start":0.66,"end":0.86,"probability":0.9934},{"word":" listening","start":0.86,"end":1.32,"probability":0.9959},{"word":" and","start":1.32,"end":1.74,"probability":0.7022},{"word":" have","start":1.74,"end":1.92,"probability":0.9961},{"word":" a","start":1.92,"end":2.1,"probability":0.9499},{"word":" safe","start":2.1,"end":2.3,"probability":0.9852},{"word":" journey","start":2.3,"end":2.78,"probability":0.9924},{"word":" home.","start":2.78,"end":3.18,"probability":0.9972}]	[1044,291,337,4764,293,362,257,3273,4671,1280,13]	-0.0482	0.0093	0.9	0
job_066397c2bb04c0f2392248a477eb10	2	10.08	15.54	The old bridge will be closed on Monday because the workers have to paint it before the winter comes.	en	\N	[{"word":"The","start":10.08,"end":10.16,"probability":0.9477},{"word":" old","start":10.16,"end":10.42,"probability":0.9323},{"word":" bridge","start":10.42,"end":10.78,"probability":0.9806},{"word":" will","start":10.78,"end":11.06,"probability":0.9932},{"word":" be","start":11.06,"end":11.16,"probability":0.999},{"word":" closed","start":11.16,"end":11.56,"probability":0.992},{"word":" on","start":11.56,"end":11.82,"probability":0.99},{"word":" Monday","start":11.82,"end":12.18,"probability":0.99},{"word":" because","start":12.18,"end":12.448,"probability":0.6405},{"word":" the","start":12.94,"end":13.16,"probability":0.9898},{"word":" workers","start":13.16,"end":13.48,"probability":0.9909},{"word":" have","start":13.48,"end":13.74,"probability":0.993},{"word":" to","start":13.74,"end":13.94,"probability":0.9943},{"word":" paint","start":13.94,"end":14.14,"probability":0.9964},{"word":" it","start":14.14,"end":14.34,"probability":0.9942},{"word":" before","start":14.34,"end":14.62,"probability":0.9979},{"word":" the","start":14.62,"end":14.82,"probability":0.9962},{"word":" winter","start":14.82,"end":15.06,"probability":0.9924},{"word":" comes.","start":15.06,"end":15.54,"probability":0.9972}]	[440,1331,7283,486,312,5395,322,8138,570,264,5600,362,281,4225,309,949,264,6355,1487,13]	-0.0264	0.0128	1.1724	0
job_066397c2bb04c0f2392248a477eb10	3	22.496	25.316	Thank you for listening and have a safe journey home.	en	\N	[{"word":"Thank","start":22.496,"end":22.616,"probability":0.8985},{"word":" you","start":22.616,"end":22.816,"probability":0.9799},{"word":" for","start":22.816,"end":23.016,"probability":0.9946},{"word":" listening","start":23.016,"end":23.456,"probability":0.9948},{"word":" and","start":23.456,"end":23.896,"probability":0.8051},{"word":" have","start":23.896,"end":24.076,"probability":0.9949},{"word":" a","start":24.076,"end":24.216,"probability":0.9416},{"word":" safe","start":24.216,"end":24.456,"probability":0.9863},{"word":" journey","start":24.456,"end":24.916,"probability":0.9931},{"word":" home.","start":24.916,"end":25.316,"probability":0.9967}]	[1044,291,337,4764,293,362,257,3273,4671,1280,13]	-0.0486	0.0086	0.9	0
job_066397c30d4f7dfa9d2fdff2c36e62	1	0.32	3.18	Thank you for listening and have a safe journey home.	en	\N	[{"word":"Thank","start":0.32,"end":0.48,"probability":0.9004},{"word":" you","start":0.48,"end":0.66,"probability":0.9883},{"word":" for","start":0.66,"end":0.86,"probability":0.9934},{"word":" listening","start":0.86,"end":1.32,"probability":0.9959},{"word":" and","start":1.32,"end":1.74,"probability":0.7022},{"word":" have","start":1.74,"end":1.92,"probability":0.9961},{"word":" a","start":1.92,"end":2.1,"probability":0.9499},{"word":" safe","start":2.1,"end":2.3,"probability":0.9852},{"word":" journey","start":2.3,"end":2.78,"probability":0.9924},{"word":" home.","start":2.78,"end":3.18,"probability":0.9972}]	[1044,291,337,4764,293,362,257,3273,4671,1280,13]	-0.0482	0.0093	0.9	0
\.


--
-- Data for Name: steps; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.steps (id, job_id, batch_id, webhook_id, kind, number, state, model, short, rank, tenant, turn, ready_at, token, attempts, setbacks, worker, lease_until, "window", reading, done_at) FROM stdin;
2	job_066397c1c3234d409c945048a6f9b9	\N	\N	prepare	0	done	base	t	-3	sales	1798353302321375	2026-12-27 06:35:02.321375+00	1	1	0	vm-7aecf328	\N	\N	\N	2026-12-27 06:35:11.224444+00
5	job_066397c1c4a4a539ee1e533d57ff91	\N	\N	clean	0	done	base	t	0	admin	0	2026-12-27 06:35:11.046838+00	1	1	0	vm-7aecf328	\N	\N	\N	2026-12-27 06:35:11.417244+00
4	\N	batch_066397c1c789e9254f0df9ce1a79cc	\N	list	0	held		f	0	admin	1798353312044353	2026-12-27 06:35:12.044353+00	1	0	0	\N	\N	\N	\N	\N
7	job_066397c2584ebba2ec89b40ca7ec40	\N	\N	prepare	0	done	base	f	0	admin	1798353312044353	2026-12-27 06:35:12.044353+00	1	1	0	vm-7aecf328	\N	\N	\N	2026-12-27 06:35:12.397392+00
9	job_066397c25850eba1e157aaf2995139	\N	\N	clean	0	done	base	f	0	admin	0	2026-12-27 06:35:12.258084+00	1	1	0	vm-7aecf328	\N	\N	\N	2026-12-27 06:35:12.460129+00
6	job_066397c1c3234d409c945048a6f9b9	\N	\N	transcribe	0	done	base	t	-3	sales	0	2026-12-27 06:35:11.224444+00	1	1	0	vm-7aecf328	\N	{"start":0,"end":60000,"speech":[[5120,24576],[26624,53760]],"channel":null,"overlap":0,"horizon":60000,"block":"work/job_066397c1c3234d409c945048a6f9b9/0/0.pcm","offset":0,"ends_block":true}	\N	2026-12-27 06:35:13.673903+00
11	job_066397c1c3234d409c945048a6f9b9	\N	\N	clean	0	done	base	t	-3	sales	0	2026-12-27 06:35:13.673903+00	1	1	0	vm-7aecf328	\N	\N	\N	2026-12-27 06:35:13.74456+00
10	job_066397c2584ebba2ec89b40ca7ec40	\N	\N	transcribe	0	done	base	f	0	admin	0	2026-12-27 06:35:12.397392+00	1	1	0	vm-7aecf328	\N	{"start":0,"end":60000,"speech":[[5120,24576],[26624,53760]],"channel":null,"overlap":0,"horizon":60000,"block":"work/job_066397c2584ebba2ec89b40ca7ec40/0/0.pcm","offset":0,"ends_block":true}	\N	2026-12-27 06:35:15.235911+00
13	job_066397c2584ebba2ec89b40ca7ec40	\N	\N	export	0	done	base	f	0	admin	1798353315235911	2026-12-27 06:35:15.235911+00	1	1	0	vm-7aecf328	\N	\N	\N	2026-12-27 06:35:15.344046+00
14	job_066397c2584ebba2ec89b40ca7ec40	\N	\N	clean	0	done	base	f	0	admin	0	2026-12-27 06:35:15.344046+00	1	1	0	vm-7aecf328	\N	\N	\N	2026-12-27 06:35:15.550867+00
15	job_066397c2bb04c0f2392248a477eb10	\N	\N	prepare	0	done	base	t	0	admin	1798353318523450	2026-12-27 06:35:18.52345+00	1	1	0	vm-7aecf328	\N	\N	\N	2026-12-27 06:35:19.041248+00
16	job_066397c2bb04c0f2392248a477eb10	\N	\N	transcribe	0	done	base	t	0	admin	0	2026-12-27 06:35:19.041248+00	1	1	0	vm-7aecf328	\N	{"start":0,"end":60160,"speech":[[5120,24576],[26624,53760]],"channel":null,"overlap":0,"horizon":154880,"block":"work/job_066397c2bb04c0f2392248a477eb10/0/0.pcm","offset":0,"ends_block":false}	\N	2026-12-27 06:35:20.581863+00
17	job_066397c2bb04c0f2392248a477eb10	\N	\N	transcribe	1	done	base	t	0	admin	0	2026-12-27 06:35:19.041248+00	1	1	0	vm-7aecf328	\N	{"start":154880,"end":259328,"speech":[[6400,44288],[49408,98048]],"channel":null,"overlap":0,"horizon":353536,"block":"work/job_066397c2bb04c0f2392248a477eb10/0/0.pcm","offset":120320,"ends_block":false}	\N	2026-12-27 06:35:22.421989+00
18	job_066397c2bb04c0f2392248a477eb10	\N	\N	transcribe	2	done	base	t	0	admin	0	2026-12-27 06:35:19.041248+00	1	1	0	vm-7aecf328	\N	{"start":353536,"end":414400,"speech":[[6400,25344],[27392,54528]],"channel":null,"overlap":0,"horizon":414400,"block":"work/job_066397c2bb04c0f2392248a477eb10/0/0.pcm","offset":329216,"ends_block":true}	\N	2026-12-27 06:35:23.801915+00
19	job_066397c2bb04c0f2392248a477eb10	\N	\N	clean	0	done	base	t	0	admin	0	2026-12-27 06:35:23.801915+00	1	1	0	vm-7aecf328	\N	\N	\N	2026-12-27 06:35:23.837882+00
20	job_066397c30d4f7dfa9d2fdff2c36e62	\N	\N	prepare	0	done	base	t	0	admin	1798353323918707	2026-12-27 06:35:23.918707+00	1	1	0	vm-7aecf328	\N	\N	\N	2026-12-27 06:35:24.390696+00
21	job_066397c30d4f7dfa9d2fdff2c36e62	\N	\N	transcribe	0	done	base	t	0	admin	0	2026-12-27 06:35:24.390696+00	1	1	0	vm-7aecf328	\N	{"start":0,"end":60160,"speech":[[5120,24576],[26624,53760]],"channel":null,"overlap":0,"horizon":154880,"block":"work/job_066397c30d4f7dfa9d2fdff2c36e62/0/0.pcm","offset":0,"ends_block":false}	\N	2026-12-27 06:35:26.246313+00
22	job_066397c30d4f7dfa9d2fdff2c36e62	\N	\N	transcribe	1	leased	base	t	0	admin	0	2026-12-27 06:35:24.390696+00	1	1	0	vm-7aecf328	2026-12-27 06:37:26.264965+00	{"start":154880,"end":259328,"speech":[[6400,44288],[49408,98048]],"channel":null,"overlap":0,"horizon":353536,"block":"work/job_066397c30d4f7dfa9d2fdff2c36e62/0/0.pcm","offset":120320,"ends_block":false}	\N	\N
12	\N	\N	msg_066397c27170afd1dfbfb16c4969e5	notify	0	waiting		f	0	sales	1798353395624502	2026-12-27 06:36:35.624502+00	3	0	0	\N	\N	\N	\N	\N
23	job_066397c30d4f7dfa9d2fdff2c36e62	\N	\N	transcribe	2	done	base	t	0	admin	0	2026-12-27 06:35:24.390696+00	1	1	0	vm-f9755427	\N	{"start":353536,"end":414400,"speech":[[6400,25344],[27392,54528]],"channel":null,"overlap":0,"horizon":414400,"block":"work/job_066397c30d4f7dfa9d2fdff2c36e62/0/0.pcm","offset":329216,"ends_block":true}	{"phrases":[{"pieces":[{"text":" Thank","tokens":[1044],"start":0.4,"end":0.52,"probability":0.8985},{"text":" you","tokens":[291],"start":0.52,"end":0.72,"probability":0.9799},{"text":" for","tokens":[337],"start":0.72,"end":0.92,"probability":0.9946},{"text":" listening","tokens":[4764],"start":0.92,"end":1.36,"probability":0.9948},{"text":" and","tokens":[293],"start":1.36,"end":1.8,"probability":0.8051},{"text":" have","tokens":[362],"start":1.8,"end":1.98,"probability":0.9949},{"text":" a","tokens":[257],"start":1.98,"end":2.12,"probability":0.9416},{"text":" safe","tokens":[3273],"start":2.12,"end":2.36,"probability":0.9863},{"text":" journey","tokens":[4671],"start":2.36,"end":2.82,"probability":0.9931},{"text":" home.","tokens":[1280,13],"start":2.82,"end":3.22,"probability":0.9967}],"language":"en","avg_logprob":-0.0486,"no_speech_prob":0.0086,"compression_ratio":0.9,"temperature":0.0,"channel":null}],"warnings":[]}	2026-12-27 06:35:36.705732+00
24	job_066397c3d2a77967f15a30461e95b2	\N	\N	prepare	0	waiting	base	t	0	admin	1798353336847938	2026-12-27 06:35:36.847938+00	0	0	0	\N	\N	\N	\N	\N
\.


--
-- Data for Name: tenants; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tenants (name, limits, webhook_secret, audio_seconds) FROM stdin;
sales	{"source_buckets":["bucket-62158f02"],"output_buckets":[],"max_priority":7,"max_queued_jobs":null,"requests_per_minute":null}	whsec_yBobVxvbqExJ8LIrj5q3uL1+XlT4YEq1gsOUoMOFOa0=	3.75
admin	\N	whsec_qJ9UzmTiseg6tZslFZMayIpJeO8b1dEvgGf8r1Acjc0=	29.65
\.


--
-- Data for Name: throughput; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.throughput (minute, worker, audio_seconds) FROM stdin;
\.


--
-- Data for Name: webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhooks (id, tenant, job_id, batch_id, type, url, body, state, tries, deliveries, created_at) FROM stdin;
msg_066397c27170afd1dfbfb16c4969e5	sales	job_066397c1c3234d409c945048a6f9b9	\N	job.succeeded	http://127.0.0.1:38551/hook	{"type":"job.succeeded","timestamp":"2026-12-27T06:35:13.673903Z","data":{"id":"job_066397c1c3234d409c945048a6f9b9","tenant":"sales","batch_id":null,"name":"upload","state":"succeeded","language":"en","duration":3.75,"metadata":{"case":7},"error":null,"exports":[]}}	pending	3	[{"at":"2026-12-27T06:35:14.981672Z","status":503,"error":"The receiver answered with status 503."},{"at":"2026-12-27T06:35:17.602730Z","status":503,"error":"The receiver answered with status 503."},{"at":"2026-12-27T06:35:35.624502Z","status":503,"error":"The receiver answered with status 503."}]	2026-12-27 06:35:13.673903+00
\.


--
-- Data for Name: workers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.workers (id, roles, model, device, speed, started_at, seen_at, alive_until) FROM stdin;
vm-7aecf328	["prepare","transcribe","deliver"]	base	cpu	0	2026-12-27 06:35:10.145002+00	2026-12-27 06:35:10.175786+00	2026-12-27 06:37:10.175786+00
vm-f9755427	["prepare","transcribe","deliver"]	base	cpu	0	2026-12-27 06:35:33.845343+00	2026-12-27 06:35:33.952468+00	2026-12-27 06:37:33.952468+00
\.


--
-- Name: attempts_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.attempts_id_seq', 2, true);


--
-- Name: steps_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.steps_id_seq', 24, true);


--
-- Name: alembic_version alembic_version_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);


--
-- Name: attempts attempts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (id);


--
-- Name: batches batches_idempotency; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.batches
    ADD CONSTRAINT batches_idempotency UNIQUE (tenant, idempotency_key);


--
-- Name: batches batches_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (id);


--
-- Name: entries entries_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (batch_id, number);


--
-- Name: expired expired_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.expired
    ADD CONSTRAINT expired_pkey PRIMARY KEY (fingerprint);


--
-- Name: jobs jobs_idempotency; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_idempotency UNIQUE (tenant, idempotency_key);


--
-- Name: jobs jobs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);


--
-- Name: keys keys_by_digest; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_by_digest UNIQUE (digest);


--
-- Name: keys keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (id);


--
-- Name: segments segments_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.segments
    ADD CONSTRAINT segments_pkey PRIMARY KEY (job_id, id);


--
-- Name: steps steps_once; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_once UNIQUE (job_id, kind, number);


--
-- Name: steps steps_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_pkey PRIMARY KEY (id);


--
-- Name: tenants tenants_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (name);


--
-- Name: throughput throughput_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.throughput
    ADD CONSTRAINT throughput_pkey PRIMARY KEY (minute, worker);


--
-- Name: webhooks webhooks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (id);


--
-- Name: workers workers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);


--
-- Name: attempts_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX attempts_by_job ON public.attempts USING btree (job_id, id);


--
-- Name: jobs_active; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_active ON public.jobs USING btree (tenant) WHERE (finished_at IS NULL);


--
-- Name: jobs_awaited; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_awaited ON public.jobs USING btree (awaited_until) WHERE (awaited_until IS NOT NULL);


--
-- Name: jobs_by_batch; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_batch ON public.jobs USING btree (batch_id, id) WHERE (batch_id IS NOT NULL);


--
-- Name: jobs_by_end; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_end ON public.jobs USING btree (finished_at);


--
-- Name: jobs_by_fingerprint; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_fingerprint ON public.jobs USING btree (fingerprint) WHERE (batch_id IS NOT NULL);


--
-- Name: jobs_by_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_state ON public.jobs USING btree (state, id);


--
-- Name: jobs_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_tenant ON public.jobs USING btree (tenant, id);


--
-- Name: jobs_running; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_running ON public.jobs USING btree (batch_id) WHERE (state = 'running'::text);


--
-- Name: steps_fetched; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_fetched ON public.steps USING btree (model, rank) WHERE ((state = 'waiting'::text) AND (turn = '-1'::integer));


--
-- Name: steps_in_turn; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_in_turn ON public.steps USING btree (kind, model, short, rank, tenant, turn, ready_at, id) WHERE (state = 'waiting'::text);


--
-- Name: steps_leased; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_leased ON public.steps USING btree (lease_until) WHERE (state = 'leased'::text);


--
-- Name: steps_of_batches; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_of_batches ON public.steps USING btree (batch_id) WHERE (batch_id IS NOT NULL);


--
-- Name: steps_of_webhooks; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_of_webhooks ON public.steps USING btree (webhook_id) WHERE (webhook_id IS NOT NULL);


--
-- Name: steps_parked; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_parked ON public.steps USING btree (worker) WHERE ((state = 'waiting'::text) AND (worker IS NOT NULL));


--
-- Name: steps_read_early; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_read_early ON public.steps USING btree (job_id) WHERE (reading IS NOT NULL);


--
-- Name: webhooks_by_batch; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhooks_by_batch ON public.webhooks USING btree (batch_id);


--
-- Name: webhooks_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhooks_by_job ON public.webhooks USING btree (job_id);


--
-- Name: webhooks_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhooks_by_tenant ON public.webhooks USING btree (tenant, id);


--
-- Name: attempts attempts_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: entries entries_batch_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_batch_id_fkey FOREIGN KEY (batch_id) REFERENCES public.batches(id) ON DELETE CASCADE;


--
-- Name: jobs jobs_batch_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_batch_id_fkey FOREIGN KEY (batch_id) REFERENCES public.batches(id);


--
-- Name: keys keys_tenant_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(name);


--
-- Name: segments segments_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.segments
    ADD CONSTRAINT segments_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: steps steps_batch_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_batch_id_fkey FOREIGN KEY (batch_id) REFERENCES public.batches(id) ON DELETE CASCADE;


--
-- Name: steps steps_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: steps steps_webhook_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_webhook_id_fkey FOREIGN KEY (webhook_id) REFERENCES public.webhooks(id) ON DELETE CASCADE;


--
-- Name: webhooks webhooks_batch_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_batch_id_fkey FOREIGN KEY (batch_id) REFERENCES public.batches(id) ON DELETE CASCADE;


--
-- Name: webhooks webhooks_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--

\unrestrict eU4jl3IVLO4o29Wgdi02yrSOWgW1KpsuoNISn9i3Wm7A3D59e1E0I6q71w9zV6I

