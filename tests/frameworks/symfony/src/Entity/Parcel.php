<?php

declare(strict_types=1);

namespace App\Entity;

use Doctrine\ORM\Mapping as ORM;
use Symfony\Component\Serializer\Attribute\Context;
use Uniflake\Doctrine\HasSnowflakeId;

/** Its own ID is plain, and it refers to a class whose IDs are public. */
#[ORM\Entity]
class Parcel
{
    use HasSnowflakeId;

    #[ORM\ManyToOne, Context(['snowflake_key' => true])]
    public ?Order $purchase = null;
}
