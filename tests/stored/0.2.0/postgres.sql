CREATE TABLE public.leaf_alloc (
    biz_tag character varying(128) NOT NULL,
    max_id bigint DEFAULT 1 NOT NULL,
    step integer NOT NULL,
    description character varying(256),
    update_time timestamp without time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.uniflake_leases (
    layout character varying(128) NOT NULL,
    node bigint NOT NULL,
    until_ms bigint NOT NULL,
    marker character varying(255)
);
INSERT INTO public.leaf_alloc VALUES ('orders', 1500, 1000, NULL, '2026-12-30 02:48:03.185103');
INSERT INTO public.leaf_alloc VALUES ('daily', 20250601000000003, 1000, NULL, '2026-12-30 02:48:03.266909');
INSERT INTO public.uniflake_leases VALUES ('e1288834974657-k1-t41n10s12n0', 210, 1798598888030, NULL);
INSERT INTO public.uniflake_leases VALUES ('marker', 0, 0, 'v1 nodes=200-215 floor=0 nonce=10667572945285892245 server=1798598878112282 written=1798598878467 lease=60000 skew=30000 closed=1798598969467 standby=1798598882967 trusted=0');
INSERT INTO public.uniflake_leases VALUES ('e1288834974657-k1-t41n10s12n0', 214, 1798598886548, NULL);
ALTER TABLE ONLY public.leaf_alloc
    ADD CONSTRAINT leaf_alloc_pkey PRIMARY KEY (biz_tag);
ALTER TABLE ONLY public.uniflake_leases
    ADD CONSTRAINT uniflake_leases_pkey PRIMARY KEY (layout, node);
