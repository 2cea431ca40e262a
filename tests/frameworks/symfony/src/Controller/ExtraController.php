<?php

declare(strict_types=1);

namespace App\Controller;

use App\Entity\Customer;
use App\Entity\Order;
use App\Entity\Parcel;
use Symfony\Bundle\FrameworkBundle\Controller\AbstractController;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\Routing\Attribute\Route;
use Symfony\Component\Validator\Validator\ValidatorInterface;
use Uniflake\Symfony\Requirement;
use Uniflake\Symfony\Validator\Snowflake;

/** What the page describes, and its shop does not use. */
class ExtraController extends AbstractController
{
    #[Route('/numbers/{id}', requirements: ['id' => Requirement::SNOWFLAKE])]
    public function number(int $id): Response
    {
        return $this->json($id);
    }

    #[Route('/parcels/{id}')]
    public function parcel(Parcel $parcel): Response
    {
        return $this->json($parcel);
    }

    #[Route('/parcels', defaults: ['class' => Parcel::class])]
    public function createParcel(string $class): Response
    {
        return $this->forward(ShopController::class . '::create', ['class' => $class]);
    }

    #[Route('/named/{name:customer}')]
    #[Route('/called/{key:customer.name}')]
    public function named(Customer $customer): Response
    {
        return $this->json($customer->getId());
    }

    #[Route('/mapped/{id:order}')]
    #[Route('/keyed/{key:order.id}')]
    #[Route('/both/{id:order}/{item:order}')]
    public function mapped(Order $order): Response
    {
        return $this->json($order->item);
    }

    #[Route('/parcel-of/{purchase:parcel}')]
    public function parcelOf(Parcel $parcel): Response
    {
        return $this->json($parcel->getId());
    }

    #[Route('/validate')]
    public function validate(Request $request, ValidatorInterface $validator): Response
    {
        $form = new class (...$request->toArray()) {
            public function __construct(
                #[Snowflake] public mixed $plain = null,
                #[Snowflake(of: Order::class)] public mixed $order = null,
            ) {
            }
        };
        $violations = $validator->validate($form);
        return $this->json($violations, count($violations) ? 422 : 200);
    }
}
