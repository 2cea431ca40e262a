doctrine:
    dbal: { url: '%env(DATABASE_URL)%' }
