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
INSERT INTO public.leaf_alloc VALUES ('orders', 1500, 1000, NULL, '2026-12-30 02:47:57.606537');
INSERT INTO public.uniflake_leases VALUES ('marker', 0, 0, 'v1 nodes=100-103 floor=0 nonce=10485069416369080367');
INSERT INTO public.uniflake_leases VALUES ('e1288834974657-k1-t41n10s12n0', 102, 1798598979435, NULL);
INSERT INTO public.uniflake_leases VALUES ('e1288834974657-k1-t41n10s12n0', 103, 1798598979465, NULL);
INSERT INTO public.uniflake_leases VALUES ('e1288834974657-k1-t41n10s12n0', 100, 1798598979496, NULL);
ALTER TABLE ONLY public.leaf_alloc
    ADD CONSTRAINT leaf_alloc_pkey PRIMARY KEY (biz_tag);
ALTER TABLE ONLY public.uniflake_leases
    ADD CONSTRAINT uniflake_leases_pkey PRIMARY KEY (layout, node);
